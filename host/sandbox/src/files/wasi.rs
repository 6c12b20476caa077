//! `wasi:filesystem`, translated to the operations of [`Files`](super::Files). Nothing is decided here.
//!
//! The bindings name wasmtime's own resource types, but the table holds a [`Node`] or a [`Listing`] at each index.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{FileType, Stat, Timespec, Timestamps};
use rustix::io::Errno;
use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry, DirectoryEntryStream, ErrorCode,
    MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsError, FsResult};

use super::disk::{Stamp, Time, identity, kind};
use super::listing::Listing;
use super::open::{Node, OpenFile, Options};
use super::spelling::Purpose;
use super::streams::{Reader, Writer};
use super::{Fault, Named};
use crate::state::State;

type Handle = Resource<types::Descriptor>;

pub(crate) fn add_to_linker(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    types::add_to_linker::<_, HasSelf<_>>(linker, |state| state)?;
    preopens::add_to_linker::<_, HasSelf<_>>(linker, |state| state)
}

impl From<Fault> for FsError {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Io(error) => error_code(&error).into(),
            Fault::Stop(stop) => Self::trap(stop),
        }
    }
}

fn error_code(error: &io::Error) -> ErrorCode {
    match Errno::from_io_error(error) {
        Some(Errno::XDEV) => ErrorCode::CrossDevice,
        Some(Errno::ROFS) => ErrorCode::ReadOnly,
        _ => error.into(),
    }
}

fn named<'a>(from: &'a Option<PathBuf>, spelled: &'a str, flags: PathFlags) -> Named<'a> {
    Named { from: from.as_deref(), spelled, follow: flags.contains(PathFlags::SYMLINK_FOLLOW) }
}

impl State {
    fn node(&self, handle: &Handle) -> FsResult<&Node> {
        Ok(self.table.get(&Resource::<Node>::new_borrow(handle.rep()))?)
    }

    fn file(&self, handle: &Handle) -> FsResult<&Arc<OpenFile>> {
        match self.node(handle)? {
            Node::File(file) => Ok(file),
            _ => Err(ErrorCode::IsDirectory.into()),
        }
    }

    fn folder(&self, handle: &Handle) -> FsResult<Option<PathBuf>> {
        Ok(self.files.folder_of(self.node(handle)?)?)
    }

    fn stat_of(&mut self, handle: &Handle) -> FsResult<Stat> {
        match self.node(handle)? {
            Node::File(open) => Ok(rustix::fs::fstat(&open.file).map_err(Fault::from)?),
            _ => self.stat_in(handle, PathFlags::empty(), "."),
        }
    }

    fn stat_in(&mut self, handle: &Handle, flags: PathFlags, path: &str) -> FsResult<Stat> {
        let from = self.folder(handle)?;
        Ok(self.files.look(named(&from, path, flags), Purpose::Use)?.1)
    }

    fn writer(&mut self, handle: &Handle, offset: Option<u64>) -> FsResult<Resource<DynOutputStream>> {
        let file = self.file(handle)?.clone();
        if !file.is_writable() {
            return Err(ErrorCode::BadDescriptor.into());
        }
        Ok(self.table.push(Box::new(Writer { file, offset }) as DynOutputStream)?)
    }
}

impl preopens::Host for State {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Handle, String)>> {
        Ok(vec![(Resource::new_own(self.table.push(Node::Preopen)?.rep()), "/".into())])
    }
}

impl types::Host for State {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<ErrorCode> {
        error.downcast()
    }

    fn filesystem_error_code(&mut self, error: Resource<wasmtime::Error>) -> wasmtime::Result<Option<ErrorCode>> {
        Ok(self.table.get(&error)?.downcast_ref().map(error_code))
    }
}

impl types::HostDescriptor for State {
    async fn open_at(
        &mut self,
        handle: Handle,
        path_flags: PathFlags,
        path: String,
        open: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Handle> {
        let options = Options {
            read: flags.contains(DescriptorFlags::READ),
            write: flags.contains(DescriptorFlags::WRITE),
            create: open.contains(OpenFlags::CREATE),
            exclusive: open.contains(OpenFlags::EXCLUSIVE),
            truncate: open.contains(OpenFlags::TRUNCATE),
            folder: open.contains(OpenFlags::DIRECTORY),
            sync: flags.intersects(DescriptorFlags::FILE_INTEGRITY_SYNC | DescriptorFlags::DATA_INTEGRITY_SYNC),
        };
        let from = self.folder(&handle)?;
        let node = self.files.open(named(&from, &path, path_flags), options).await?;
        Ok(Resource::new_own(self.table.push(node)?.rep()))
    }

    fn drop(&mut self, handle: Handle) -> wasmtime::Result<()> {
        self.table.delete(Resource::<Node>::new_own(handle.rep()))?;
        Ok(())
    }

    fn read_via_stream(&mut self, handle: Handle, offset: u64) -> FsResult<Resource<DynInputStream>> {
        let file = self.file(&handle)?.clone();
        if !file.readable {
            return Err(ErrorCode::BadDescriptor.into());
        }
        Ok(self.table.push(Box::new(Reader { file, offset }) as DynInputStream)?)
    }

    fn write_via_stream(&mut self, handle: Handle, offset: u64) -> FsResult<Resource<DynOutputStream>> {
        self.writer(&handle, Some(offset))
    }

    fn append_via_stream(&mut self, handle: Handle) -> FsResult<Resource<DynOutputStream>> {
        self.writer(&handle, None)
    }

    async fn read(&mut self, handle: Handle, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        let bytes = self.file(&handle)?.read(offset, length)?;
        let ended = bytes.is_empty() && length > 0;
        Ok((bytes, ended))
    }

    async fn write(&mut self, handle: Handle, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        self.file(&handle)?.write(Some(offset), &bytes)?;
        Ok(bytes.len() as u64)
    }

    async fn set_size(&mut self, handle: Handle, length: u64) -> FsResult<()> {
        Ok(self.file(&handle)?.resize(length)?)
    }

    async fn advise(&mut self, handle: Handle, _: u64, _: u64, _: Advice) -> FsResult<()> {
        self.file(&handle).map(drop)
    }

    async fn sync(&mut self, handle: Handle) -> FsResult<()> {
        match self.node(&handle)? {
            Node::File(open) if open.is_writable() => Ok(open.file.sync_all()?),
            _ => Ok(()),
        }
    }

    async fn sync_data(&mut self, handle: Handle) -> FsResult<()> {
        self.sync(handle).await
    }

    async fn get_flags(&mut self, handle: Handle) -> FsResult<DescriptorFlags> {
        let when = |holds, flag| if holds { flag } else { DescriptorFlags::empty() };
        Ok(match self.node(&handle)? {
            Node::File(open) => {
                when(open.readable, DescriptorFlags::READ)
                    | when(open.is_writable(), DescriptorFlags::WRITE)
                    | when(open.syncs, DescriptorFlags::FILE_INTEGRITY_SYNC)
            }
            _ => DescriptorFlags::READ | DescriptorFlags::MUTATE_DIRECTORY,
        })
    }

    async fn get_type(&mut self, handle: Handle) -> FsResult<DescriptorType> {
        Ok(if let Node::File(_) = self.node(&handle)? {
            DescriptorType::RegularFile
        } else {
            DescriptorType::Directory
        })
    }

    async fn stat(&mut self, handle: Handle) -> FsResult<DescriptorStat> {
        Ok(describe(&self.stat_of(&handle)?))
    }

    async fn stat_at(&mut self, handle: Handle, flags: PathFlags, path: String) -> FsResult<DescriptorStat> {
        Ok(describe(&self.stat_in(&handle, flags, &path)?))
    }

    async fn metadata_hash(&mut self, handle: Handle) -> FsResult<MetadataHashValue> {
        Ok(hash(identity(&self.stat_of(&handle)?)))
    }

    async fn metadata_hash_at(
        &mut self,
        handle: Handle,
        flags: PathFlags,
        path: String,
    ) -> FsResult<MetadataHashValue> {
        match self.files.listed.take(handle.rep(), &path).filter(|_| flags == PathFlags::empty()) {
            Some(identity) => Ok(hash(identity)),
            None => Ok(hash(identity(&self.stat_in(&handle, flags, &path)?))),
        }
    }

    async fn is_same_object(&mut self, one: Handle, other: Handle) -> wasmtime::Result<bool> {
        let [one, other] = [one, other].map(|handle| self.stat_of(&handle).ok().as_ref().map(identity));
        Ok(one.is_some() && one == other)
    }

    async fn read_directory(&mut self, handle: Handle) -> FsResult<Resource<DirectoryEntryStream>> {
        let listing = self.files.list(self.table.get(&Resource::new_borrow(handle.rep()))?, handle.rep())?;
        Ok(Resource::new_own(self.table.push(listing)?.rep()))
    }

    async fn readlink_at(&mut self, handle: Handle, path: String) -> FsResult<String> {
        let from = self.folder(&handle)?;
        Ok(self.files.read_link(named(&from, &path, PathFlags::empty()))?)
    }

    async fn create_directory_at(&mut self, handle: Handle, path: String) -> FsResult<()> {
        let from = self.folder(&handle)?;
        Ok(self.files.make_folder(named(&from, &path, PathFlags::empty())).await?)
    }

    async fn remove_directory_at(&mut self, handle: Handle, path: String) -> FsResult<()> {
        let from = self.folder(&handle)?;
        Ok(self.files.remove(named(&from, &path, PathFlags::empty()), true).await?)
    }

    async fn unlink_file_at(&mut self, handle: Handle, path: String) -> FsResult<()> {
        let from = self.folder(&handle)?;
        Ok(self.files.remove(named(&from, &path, PathFlags::empty()), false).await?)
    }

    async fn rename_at(&mut self, handle: Handle, old: String, new_handle: Handle, new: String) -> FsResult<()> {
        let (from, to, flags) = (self.folder(&handle)?, self.folder(&new_handle)?, PathFlags::empty());
        Ok(self.files.rename(named(&from, &old, flags), named(&to, &new, flags)).await?)
    }

    async fn link_at(
        &mut self,
        at: Handle,
        flags: PathFlags,
        old: String,
        new_at: Handle,
        new: String,
    ) -> FsResult<()> {
        let (from, to) = (self.folder(&at)?, self.folder(&new_at)?);
        Ok(self.files.refuse_hard_link(named(&from, &old, flags), named(&to, &new, PathFlags::empty()))?)
    }

    async fn symlink_at(&mut self, handle: Handle, target: String, link: String) -> FsResult<()> {
        let from = self.folder(&handle)?;
        Ok(self.files.refuse_symlink(&target, named(&from, &link, PathFlags::empty()))?)
    }

    async fn set_times(&mut self, handle: Handle, accessed: NewTimestamp, modified: NewTimestamp) -> FsResult<()> {
        let Node::File(open) = self.node(&handle)? else {
            return self.set_times_at(handle, PathFlags::empty(), ".".into(), accessed, modified).await;
        };
        let path = open.current_path().ok_or(ErrorCode::NoEntry)?;
        let from = path.parent().map(Path::to_owned);
        let name = path.file_name().and_then(|name| name.to_str()).ok_or(ErrorCode::IllegalByteSequence)?;
        Ok(self.files.set_times(named(&from, name, PathFlags::empty()), timestamps(accessed, modified)?).await?)
    }

    async fn set_times_at(
        &mut self,
        handle: Handle,
        flags: PathFlags,
        path: String,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        let from = self.folder(&handle)?;
        Ok(self.files.set_times(named(&from, &path, flags), timestamps(accessed, modified)?).await?)
    }
}

impl types::HostDirectoryEntryStream for State {
    async fn read_directory_entry(
        &mut self,
        stream: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        let listing = self.table.get_mut(&Resource::<Listing>::new_borrow(stream.rep()))?;
        Ok(self.files.next_visible(listing)?.map(|(name, kind)| DirectoryEntry { name, type_: descriptor_type(kind) }))
    }

    fn drop(&mut self, stream: Resource<DirectoryEntryStream>) -> wasmtime::Result<()> {
        self.table.delete(Resource::<Listing>::new_own(stream.rep()))?;
        Ok(())
    }
}

/// Guests take `lower` for the inode and ignore the device.
fn hash((device, inode): (u64, u64)) -> MetadataHashValue {
    MetadataHashValue { lower: inode ^ device.rotate_right(20), upper: device }
}

fn descriptor_type(kind: FileType) -> DescriptorType {
    match kind {
        FileType::RegularFile => DescriptorType::RegularFile,
        FileType::Directory => DescriptorType::Directory,
        FileType::Symlink => DescriptorType::SymbolicLink,
        FileType::CharacterDevice => DescriptorType::CharacterDevice,
        FileType::BlockDevice => DescriptorType::BlockDevice,
        // The preview 1 adapter traps on a socket.
        FileType::Fifo | FileType::Socket | FileType::Unknown => DescriptorType::Unknown,
    }
}

#[allow(clippy::unnecessary_cast, reason = "the field types differ between platforms")]
fn describe(stat: &Stat) -> DescriptorStat {
    let datetime = |(seconds, nanoseconds): Time| {
        Some(Datetime { seconds: seconds.try_into().ok()?, nanoseconds: nanoseconds as u32 })
    };
    let stamp = Stamp::of(stat);
    DescriptorStat {
        type_: descriptor_type(kind(stat)),
        link_count: stat.st_nlink as u64,
        size: stamp.length,
        data_access_timestamp: datetime((stat.st_atime as i64, stat.st_atime_nsec as i64)),
        data_modification_timestamp: datetime(stamp.modified),
        status_change_timestamp: datetime(stamp.changed),
    }
}

fn timestamps(accessed: NewTimestamp, modified: NewTimestamp) -> FsResult<Timestamps> {
    let timespec = |time| match time {
        NewTimestamp::NoChange => Ok(Timespec { tv_sec: 0, tv_nsec: rustix::fs::UTIME_OMIT }),
        NewTimestamp::Now => Ok(Timespec { tv_sec: 0, tv_nsec: rustix::fs::UTIME_NOW }),
        NewTimestamp::Timestamp(Datetime { seconds, nanoseconds }) => seconds
            .try_into()
            .map(|tv_sec| Timespec { tv_sec, tv_nsec: nanoseconds.into() })
            .or(Err(ErrorCode::Overflow)),
    };
    Ok(Timestamps { last_access: timespec(accessed)?, last_modification: timespec(modified)? })
}
