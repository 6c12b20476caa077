"""An HTTPS server on loopback, under an authority made for it."""

import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from bench import Bench
from process import set_up

NEW_CERTIFICATE = "req -x509 -days 1 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
AUTHORITY = "-subj /CN=bench -keyout ca.key -out ca.pem"
LEAF = (
    "-subj /CN=127.0.0.1 -keyout leaf.key -out leaf.pem -CA ca.pem -CAkey ca.key"
    " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
)


def serve(bench: Bench, text: str) -> tuple[str, Path]:
    """Answers every GET with `text` until the row ends. Gives the origin, and the authority's certificate."""
    response = f"HTTP/1.1 200 OK\r\ncontent-type: text/plain\r\ncontent-length: {len(text)}\r\n\r\n{text}".encode()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            self.wfile.write(response)

    folder = bench.scratch()
    for subject in (AUTHORITY, LEAF):
        set_up(bench.program("openssl", "openssl"), *NEW_CERTIFICATE.split(), *subject.split(), cwd=folder)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "leaf.pem", folder / "leaf.key")
    server = bench.row.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
    server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    bench.row.callback(server.shutdown)
    return f"https://127.0.0.1:{server.server_port}", folder / "ca.pem"
