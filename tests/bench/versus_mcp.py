"""Small calls over MCP against the peers: start-up, echoes, reads and memory."""

import json
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import guests
import peers
from bench import Bench
from measure import Row, Sample, Step, check_all, latency, sides, timed
from process import Child, Command
from remit import Task, structured
from wire import Accepts, Mcp, ask, equals, greet, over_stdio

TEXT = "hello world"
ECHO = {"text": TEXT}
SMALL_FILE = "".join(f"{number:02} {'the quick brown fox ' * 3}\n" for number in range(64))
DEPTH = 64


class Call(NamedTuple):
    """An MCP server, and a call to make of it."""

    server: Command
    tool: str
    args: object
    accepts: Accepts

    def step(self, mcp: Mcp) -> Step:
        return mcp.call(self.tool, self.args, self.accepts)


Calls = dict[str, Callable[[], Call]]


def text_of(result: Any) -> str:
    return str(result["content"][0]["text"])


def echoes(bench: Bench, is_python: bool = False) -> Calls:
    def ours() -> Call:
        task = Task(bench, guests.tools(bench, "echo", project=guests.PYTHON if is_python else guests.RUST))
        return Call(task.host.plus("mcp"), "echo", ECHO, structured(equals({"result": TEXT})))

    def theirs(server: Callable[[], Command]) -> Call:
        return Call(server(), "echo", ECHO, lambda result: TEXT in text_of(result))

    servers = peers.given_echoes(bench, guests.PYTHON if is_python else guests.PLAIN)
    if not is_python:
        servers = {name: partial(peers.act_echo, bench, flags) for name, flags in peers.ACT_FLAGS.items()} | servers
    return {"Remit": ours, **{name: partial(theirs, server) for name, server in servers.items()}}


def reads(bench: Bench) -> Calls:
    def small_file() -> Path:
        file = bench.scratch() / "small.txt"
        file.write_text(SMALL_FILE)
        return file

    def ours() -> Call:
        file = small_file()
        server = Task(bench, {"read_file": {"read": [str(file.parent)]}}).host.plus("mcp")
        return Call(server, "read_file", {"path": str(file)}, structured(equals({"content": SMALL_FILE})))

    def theirs(server: Callable[[Path], Command]) -> Call:
        file = small_file()
        return Call(server(file.parent), "read_text_file", {"path": str(file)}, lambda got: text_of(got) == SMALL_FILE)

    acts = {name: partial(peers.act_files, bench, flags) for name, flags in peers.ACT_FLAGS.items()}
    servers = acts | peers.file_servers(bench)
    return {"Remit": ours, **{name: partial(theirs, server) for name, server in servers.items()}}


def one_at_a_time(bench: Bench, count: int, make: Callable[[], Call]) -> Sample:
    call = make()
    mcp = over_stdio(greet(bench.start(call.server)))
    return latency(lambda _: call.step(mcp), count)


def pipelined(bench: Bench, count: int, make: Callable[[], Call]) -> Sample:
    call = make()
    server = greet(bench.start(call.server))
    # Its steps send nothing: they give their requests, for sending together.
    mcp = Mcp(lambda request: lambda: request)

    def sample() -> float:
        steps = [call.step(mcp) for _ in range(count)]
        requests = [step.send() for step in steps]
        start = time.perf_counter()
        answers = server.pipeline(requests, DEPTH)
        seconds = time.perf_counter() - start
        check_all(steps, sorted(answers, key=lambda answer: json.loads(answer).get("id", 0)))
        return count / seconds

    return sample


def first_result(count: int, make: Callable[[], Call]) -> Sample:
    call = make()
    servers: list[Child] = []

    def start_and_ask(request: bytes) -> bytes:
        servers.append(Child(call.server))
        return ask(greet(servers[0]), request)

    def once() -> float:
        try:
            return timed([call.step(Mcp(lambda request: partial(start_and_ask, request)))])[0]
        finally:
            while servers:
                servers.pop().close()

    return lambda: statistics.median(once() for _ in range(count))


def memory_after(count: int, make: Callable[[], Call]) -> Sample:
    call = make()

    def after(calls: int) -> float:
        with closing(Child(call.server)) as server:
            mcp = over_stdio(greet(server))
            for _ in range(calls):
                call.step(mcp).run()
            return server.megabytes()

    # Fills the server's cache, so that no compiler's memory is counted.
    after(1)
    return partial(after, count)


def rows(bench: Bench) -> Iterator[Row]:
    echo, read, many = echoes(bench), reads(bench), bench.scaled(100_000)
    singly, started = partial(one_at_a_time, bench, bench.scaled(2000)), partial(first_result, bench.scaled(30))
    memory = sides(partial(memory_after, many), echo)
    memory[f"Remit after {many // 10:,}"] = partial(memory_after, many // 10, echo["Remit"])

    yield Row("mcp/start", "`host mcp`, start to first result", sides(started, echo), "2x ACT")
    yield Row("mcp/echo", "MCP echo, one at a time", sides(singly, echo), "1.5x ACT, 3x Wassette")
    yield Row("mcp/read", f"MCP read of {len(SMALL_FILE):,} bytes", sides(singly, read), "2.5x the best")
    piped = sides(partial(pipelined, bench, bench.scaled(10_000)), read)
    yield Row("mcp/pipelined", f"MCP reads, {DEPTH} under way", piped, "2x Node", "calls/s")
    yield Row("mcp/memory", f"Memory after {many:,} MCP echoes", memory, "under 25 MB, flat", "MB", is_long=True)
    python = sides(partial(one_at_a_time, bench, bench.scaled(500)), echoes(bench, is_python=True))
    yield Row("python/echo", "MCP echo in a Python component", python, "under 1 ms")
