"""JSON lines, MCP and HTTP/1.1, as bare as they can be spoken."""

import itertools
import json
import re
import socket
from collections.abc import Callable
from functools import partial
from typing import Any

from measure import Step, Wrong
from process import CHUNK, Child

Accepts = Callable[[Any], bool]
"""Judges a decoded answer."""

MCP_VERSION = "2025-06-18"
LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)


def line(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode() + b"\n"


def equals(expected: object) -> Accepts:
    return lambda value: bool(value == expected)


def json_step(send: Callable[[], bytes], accepts: Accepts) -> Step:
    return Step(send, lambda answer: accepts(json.loads(answer)))


class Http:
    """One connection that is kept alive."""

    def __init__(self, port: int, token: str) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.answers = self.socket.makefile("rb", CHUNK)
        self.headers = (
            f"host: 127.0.0.1:{port}\r\nauthorization: Bearer {token}\r\ncontent-type: application/json\r\n"
            f"accept: application/json, text/event-stream\r\nmcp-protocol-version: {MCP_VERSION}\r\n"
        )

    def encode(self, path: str, body: bytes = b"") -> bytes:
        """A POST if there is a body, and else a GET."""
        head = f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\n{self.headers}content-length: {len(body)}\r\n\r\n"
        return head.encode() + body

    def read(self) -> bytes:
        head = b""
        while not head.endswith(b"\r\n\r\n") and (header := self.answers.readline()):
            head += header
        length = LENGTH.search(head)
        body = self.answers.read(int(length[1])) if length else b""
        if not length or not head.startswith(b"HTTP/1.1 200"):
            raise Wrong(f"wrong response: {(head + body)[:900]!r}")
        return body

    def exchange(self, request: bytes) -> bytes:
        self.socket.sendall(request)
        return self.read()

    def prepare(self, path: str, body: bytes = b"") -> Callable[[], bytes]:
        return partial(self.exchange, self.encode(path, body))

    def close(self) -> None:
        self.answers.close()
        self.socket.close()


class Mcp:
    """MCP's requests, over whatever turns a message into a way to send it."""

    def __init__(self, prepare: Callable[[bytes], Callable[[], bytes]]) -> None:
        self.prepare = prepare
        self.ids = itertools.count(1)

    def request(self, method: str, params: object, accepts: Accepts) -> Step:
        number = next(self.ids)
        send = self.prepare(line({"jsonrpc": "2.0", "id": number, "method": method, "params": params}))
        return json_step(send, lambda reply: reply["id"] == number and accepts(reply["result"]))

    def call(self, tool: str, args: object, accepts: Accepts) -> Step:
        params = {"name": tool, "arguments": args}
        return self.request("tools/call", params, lambda result: not result.get("isError") and accepts(result))


INITIALIZE = {"protocolVersion": MCP_VERSION, "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
HELLO = line({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": INITIALIZE})
READY = line({"jsonrpc": "2.0", "method": "notifications/initialized"})


def ask(server: Child, request: bytes) -> bytes:
    """Gives an MCP server's next message that is no notification."""
    answer = server.exchange(request)
    while b'"id"' not in answer:
        answer = server.read()
    return answer


def greet(server: Child) -> Child:
    ask(server, HELLO)
    server.write(READY)
    return server


def over_stdio(server: Child) -> Mcp:
    return Mcp(lambda request: partial(ask, server, request))
