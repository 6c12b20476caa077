"""One call as a whole process, against ACT and against a process that does nothing."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import guests
import ledgers
import peers
from bench import Bench
from measure import Row, Sample, Step, latency, sides
from process import Command
from remit import Task, ok
from versus_mcp import ECHO, TEXT
from wire import equals

Invocation = tuple[Command, Callable[[bytes], bool]]


def ours(task: Task) -> Invocation:
    return task.invoke("echo", ECHO), lambda answer: ok(equals({"result": TEXT}))(json.loads(answer))


def act(bench: Bench, flags: list[str]) -> Invocation:
    command = peers.act(bench, flags, "call", "echo", "--deny", "fs", "--args", json.dumps(ECHO))
    return command, lambda answer: answer.decode().strip() == TEXT


def empty(bench: Bench) -> Invocation:
    return bench.command(bench.program("true", "coreutils")), lambda answer: not answer


def process_time(count: int, make: Callable[[], Invocation]) -> Sample:
    command, is_right = make()
    return latency(lambda _: Step(command.run, is_right), count)


def peak_memory(bench: Bench, make: Callable[[], Invocation]) -> Sample:
    """A process inherits its parent's peak, so its parent must be a small program and not this one."""
    (command, is_right), peak = make(), bench.file(b"")
    words = (bench.program("time", "time"), "--format=%M", f"--output={peak}", *command.words)

    def sample() -> float:
        Step(replace(command, words=words).run, is_right).run()
        return int(peak.read_text()) * 1024 / 1e6

    return sample


def rows(bench: Bench) -> Iterator[Row]:
    events, whole = bench.scaled(1_000_000), partial(process_time, bench.scaled(50))
    others: dict[str, Callable[[], Invocation]] = {
        **{name: partial(act, bench, flags) for name, flags in peers.ACT_FLAGS.items()},
        "An empty process": partial(empty, bench),
    }
    fresh = {"Remit": lambda: ours(Task(bench, guests.tools(bench, "echo"))), **others}
    aged = {"Remit": lambda: ours(ledgers.of_events(bench, events)), **others}
    yield Row("invoke/time", "`host invoke`, warm cache", sides(whole, fresh), "3x ACT")
    yield Row("invoke/aged", f"The same with {events:,} events in the ledger", sides(whole, aged), "3x ACT")
    yield Row("invoke/memory", "Peak memory of `host invoke`", sides(partial(peak_memory, bench), fresh), unit="MB")
