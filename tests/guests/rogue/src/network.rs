use std::io;
use std::net::{TcpListener, TcpStream, ToSocketAddrs, UdpSocket};

use wasip2::http::outgoing_handler;
use wasip2::http::types::{Fields, Method, OutgoingBody, OutgoingRequest, Scheme};

pub fn step(words: &[&str]) -> io::Result<String> {
    match *words {
        ["connect", address] => TcpStream::connect(address).map(drop),
        ["listen", address] => TcpListener::bind(address).map(drop),
        ["datagram", address] => UdpSocket::bind("127.0.0.1:0")?.send_to(b"x", address).map(drop),
        ["lookup", name] => (name, 80).to_socket_addrs().map(drop),
        ["http", method, scheme, authority, path, ref headers @ ..] => {
            return Ok(http(method, scheme, authority, path, headers).unwrap_or_else(|error| format!("error: {error}")));
        }
        _ => return Ok(crate::hogs::step(words)),
    }
    .map(|()| "done".into())
}

/// The parts of the URL are handed over as they are. Gives the status, the headers and the body, reversed so that no
/// mask on the output can hide what the guest saw.
fn http(method: &str, scheme: &str, authority: &str, path: &str, headers: &[&str]) -> Result<String, String> {
    let fields = Fields::new();
    for (name, value) in headers.iter().filter_map(|header| header.split_once('=')) {
        let _ = fields.append(name, value.as_bytes());
    }
    let request = OutgoingRequest::new(fields);
    let scheme = match scheme {
        "http" => Scheme::Http,
        "https" => Scheme::Https,
        other => Scheme::Other(other.into()),
    };
    let set = [
        request.set_method(&Method::Other(method.into())),
        request.set_scheme(Some(&scheme)),
        request.set_authority(Some(authority)),
        request.set_path_with_query(Some(path)),
    ];
    set.into_iter().collect::<Result<(), ()>>().map_err(|()| "refused")?;
    let body = request.body().expect("taken once");
    let pending = outgoing_handler::handle(request, None).map_err(|code| code.to_string())?;
    let _ = OutgoingBody::finish(body, None);
    pending.subscribe().block();
    let response = pending.get().expect("ready").expect("taken once").map_err(|code| code.to_string())?;
    let mut seen: Vec<u8> = response.headers().entries().into_iter().flat_map(|(_, value)| value).collect();
    let body = response.consume().expect("taken once");
    let stream = body.stream().expect("taken once");
    while let Ok(chunk) = stream.blocking_read(1 << 16) {
        seen.extend(chunk);
    }
    Ok(format!("{} {}", response.status(), String::from_utf8_lossy(&seen).chars().rev().collect::<String>()))
}
