"""Calls that do real work, against the peers: searching, scripts and computing."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import corpora
import guests
import peers
from bench import Bench
from measure import Row, Sample, Step, latency, sides
from process import Command
from remit import CALLERS, Task
from versus_mcp import text_of
from wire import Accepts, equals, greet, json_step, line, over_stdio

PATTERNS = {"literal": "planted_needle", "regex": r"(?i)fn\s+planted_\w+_\d+\("}
SCRIPT = "print(sum(n * n for n in range(1000)))"
PRINTED = f"{sum(n * n for n in range(1000))}\n"


def ours(task: Task, interface: str, tool: str, args: object, accepts: Accepts, count: int = 1) -> Sample:
    call = CALLERS[interface](task)
    return latency(lambda _: call(tool, args, accepts), count)


def is_all(corpus: corpora.Corpus, found: Iterable[str]) -> bool:
    folder, expected = corpus
    return sorted(found) == [f"{folder}/{place}" for place in expected]


def find(bench: Bench) -> Row:
    count = bench.scaled(50_000)

    def remit() -> Sample:
        folder, _ = corpus = corpora.names(bench, count)
        task = Task(bench, {"find_files": {"read": [str(folder)]}})
        args = {"path": str(folder), "glob": corpora.NEEDLE_GLOB}
        return ours(task, "mcp", "find_files", args, lambda output: is_all(corpus, output["paths"]))

    def theirs(server: Callable[[Path], Command]) -> Sample:
        folder, _ = corpus = corpora.names(bench, count)
        mcp = over_stdio(greet(bench.start(server(folder))))
        args = {"path": str(folder), "pattern": f"**/{corpora.NEEDLE_GLOB}"}
        return latency(
            lambda _: mcp.call("search_files", args, lambda got: is_all(corpus, text_of(got).split("\n"))), 1
        )

    servers = peers.file_servers(bench)
    return Row("find", f"Finding files by name in {count:,}", {"Remit": remit, **sides(theirs, servers)}, "2x Node")


def grep(bench: Bench, kind: str, pattern: str) -> Row:
    size = bench.scaled(500_000_000)

    def remit() -> Sample:
        folder, _ = corpus = corpora.source(bench, size)
        task, args = Task(bench, {"grep": {"read": [str(folder)]}}), {"path": str(folder), "pattern": pattern}
        place = "{path}:{line}".format_map
        return ours(task, "cli", "grep", args, lambda output: is_all(corpus, map(place, output["matches"])))

    def ripgrep() -> Sample:
        search, corpus = peers.ripgrep(bench), corpora.source(bench, size)

        def is_right(printed: bytes) -> bool:
            return is_all(corpus, (match.rpartition(":")[0] for match in printed.decode().splitlines()))

        return latency(lambda _: Step(search.plus(pattern, corpus[0]).run, is_right), 1)

    work = f"`grep` for a {kind} in {size // 10**6} MB of source"
    return Row(f"grep/{kind}", work, {"Remit": remit, "ripgrep -j1": ripgrep}, "0.5x")


def run_python(bench: Bench, interface: str) -> Row:
    count = bench.scaled(30)

    def remit() -> Sample:
        task = Task(bench, guests.tools(bench, "run_python", project=guests.RUN_PYTHON))
        return ours(task, interface, "run_python", {"code": SCRIPT}, lambda output: output["stdout"] == PRINTED, count)

    def bubblewrap() -> Sample:
        step = Step(peers.bubblewrap(bench).plus(SCRIPT).run, equals(PRINTED.encode()))
        return latency(lambda _: step, count)

    both = {"Remit": remit, "bubblewrap and CPython": bubblewrap}
    return Row(f"python/run-{interface}", f"`run_python` of a short script, by {interface.upper()}", both, "3x")


def primes_below(limit: int) -> int:
    sieve = bytearray(b"\1") * limit
    for factor in range(2, math.isqrt(limit) + 1):
        sieve[factor * factor :: factor] = bytes(len(range(factor * factor, limit, factor)))
    return sieve[2:].count(1)


def compute(bench: Bench, kind: str, tool: str, size: int, solve: Callable[[int], int]) -> Row:
    args = {"size": size}

    def remit() -> Sample:
        return ours(Task(bench, guests.tools(bench, tool)), "mcp", tool, args, equals({"result": solve(size)}))

    def bare(*words: str) -> Sample:
        runner = bench.start(peers.unmetered(bench, tool).plus(*words))
        step = json_step(partial(runner.exchange, line(args)), equals({"result": solve(size)}))
        return latency(lambda _: step, 1)

    others = {"The same wasm unmetered": bare, "Bare wasmtime with fuel": partial(bare, "fuel")}
    return Row(f"compute/{kind}", f"Computing `{tool}` of {size:,}", {"Remit": remit, **others}, "0.83x")


def rows(bench: Bench) -> Iterator[Row]:
    yield find(bench)
    yield from (grep(bench, kind, pattern) for kind, pattern in PATTERNS.items())
    yield from (run_python(bench, interface) for interface in ("mcp", "cli"))
    yield compute(bench, "json", "sum_records", bench.scaled(200_000), lambda size: sum(range(size)))
    yield compute(bench, "loop", "count_primes", bench.scaled(2_000_000), primes_below)
