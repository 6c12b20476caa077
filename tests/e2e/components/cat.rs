//! A WASI 0.2 command that prints stdin and then the files that it is given.

use std::io;

fn main() -> io::Result<()> {
    io::copy(&mut io::stdin(), &mut io::stdout())?;
    for path in std::env::args().skip(1) {
        io::copy(&mut std::fs::File::open(path)?, &mut io::stdout())?;
    }
    Ok(())
}
