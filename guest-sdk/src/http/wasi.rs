//! One exchange over `wasi:http`.

use ::http::Uri;
use wasip2::http::outgoing_handler;
use wasip2::http::types::{
    ErrorCode, Fields, IncomingResponse, Method, OutgoingBody, OutgoingRequest, Scheme, http_error_code,
};
use wasip2::io::streams::StreamError;

use super::{Error, Request, Response};

const READ_BYTES: u64 = 1 << 20;

pub(super) fn send(mut request: Request, uri: &Uri) -> Result<Response, Error> {
    if !request.body.is_empty() || matches!(request.method.as_str(), "POST" | "PUT" | "PATCH") {
        request.headers.push(("content-length".to_owned(), request.body.len().to_string()));
    }
    let outgoing = head(&request, uri)?;
    let failed = |code| Error::Failed(format!("{} {} failed: {}", request.method, request.url, explain(code)));
    let body = outgoing.body().expect("the body is taken once");
    let pending = outgoing_handler::handle(outgoing, None).map_err(failed)?;
    // An upload breaks off when the connection fails or the server answers early. The response tells which.
    let _ = upload(body, &request.body);
    pending.subscribe().block();
    let incoming = pending.get().expect("it is ready").expect("the response is taken once").map_err(failed)?;

    let mut url = request.url.clone();
    let mut headers = Vec::new();
    for (name, value) in incoming.headers().entries() {
        let value = String::from_utf8_lossy(&value).into_owned();
        match name.to_ascii_lowercase() {
            name if name == "remit-url" => url = value,
            name => headers.push((name, value)),
        }
    }
    Ok(Response { url, status: incoming.status(), headers, body: download(&incoming).map_err(failed)? })
}

fn head(request: &Request, uri: &Uri) -> Result<OutgoingRequest, Error> {
    let fields = Fields::new();
    for (name, value) in &request.headers {
        fields
            .append(name, value.as_bytes())
            .map_err(|_| Error::Invalid(format!("the host refuses the header `{name}`; leave it out")))?;
    }
    let method = match request.method.as_str() {
        "GET" => Method::Get,
        "HEAD" => Method::Head,
        "POST" => Method::Post,
        "PUT" => Method::Put,
        "PATCH" => Method::Patch,
        "DELETE" => Method::Delete,
        "OPTIONS" => Method::Options,
        other => Method::Other(other.to_owned()),
    };
    let scheme = if uri.scheme_str() == Some("http") { Scheme::Http } else { Scheme::Https };
    let target = match uri.query() {
        Some(query) => format!("{}?{query}", uri.path()),
        None => uri.path().to_owned(),
    };
    let outgoing = OutgoingRequest::new(fields);
    outgoing
        .set_method(&method)
        .and(outgoing.set_scheme(Some(&scheme)))
        .and(outgoing.set_authority(uri.authority().map(|authority| authority.as_str())))
        .and(outgoing.set_path_with_query(Some(&target)))
        .map_err(|()| Error::Invalid(format!("the host cannot parse {} {uri}", request.method)))?;
    Ok(outgoing)
}

fn upload(body: OutgoingBody, mut bytes: &[u8]) -> Option<()> {
    if !bytes.is_empty() {
        // The stream is a child of the body, and must be dropped before that is finished.
        let stream = body.write().ok()?;
        let ready = stream.subscribe();
        while !bytes.is_empty() {
            ready.block();
            let room = stream.check_write().ok()?.min(bytes.len() as u64);
            let (chunk, rest) = bytes.split_at(room as usize);
            stream.write(chunk).ok()?;
            bytes = rest;
        }
        stream.blocking_flush().ok()?;
    }
    OutgoingBody::finish(body, None).ok()
}

fn download(response: &IncomingResponse) -> Result<Vec<u8>, ErrorCode> {
    let body = response.consume().expect("the body is taken once");
    let stream = body.stream().expect("the stream is taken once");
    let mut bytes = Vec::new();
    loop {
        match stream.blocking_read(READ_BYTES) {
            Ok(chunk) => bytes.extend_from_slice(&chunk),
            Err(StreamError::Closed) => return Ok(bytes),
            Err(StreamError::LastOperationFailed(error)) => {
                return Err(
                    http_error_code(&error).unwrap_or_else(|| ErrorCode::InternalError(Some(error.to_debug_string())))
                );
            }
        }
    }
}

fn explain(code: ErrorCode) -> String {
    match code {
        ErrorCode::DnsError(_) | ErrorCode::DnsTimeout | ErrorCode::DestinationNotFound => {
            "the host name did not resolve; check its spelling"
        }
        ErrorCode::ConnectionRefused => "the connection was refused; check the port and that the server is up",
        ErrorCode::ConnectionTimeout | ErrorCode::ConnectionReadTimeout | ErrorCode::HttpResponseTimeout => {
            "the server did not answer in time"
        }
        ErrorCode::ConnectionTerminated | ErrorCode::HttpResponseIncomplete => {
            "the server closed the connection before it had answered in full"
        }
        ErrorCode::TlsCertificateError => "the server's certificate is not trusted",
        ErrorCode::TlsProtocolError | ErrorCode::TlsAlertReceived(_) => "the TLS handshake failed",
        ErrorCode::HttpResponseBodySize(_) => "the response is too large; ask for part of it with a Range header",
        ErrorCode::HttpRequestBodySize(_) => "the request's body is too large",
        ErrorCode::LoopDetected => "there are too many redirects",
        ErrorCode::InternalError(Some(message)) => return message,
        other => return other.to_string(),
    }
    .to_owned()
}
