"""The operator's commands and the page's requests, on a large ledger and on one ten times that."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import ledgers
from bench import Bench
from measure import Row, Sample, Step, growth, latency

TAIL = 100

Check = Callable[[bytes, Any], bool]
"""Judges an answer by the head of the task's chain."""


def numbered(events: Iterator[Any], first: int, head: Any) -> bool:
    return [event["seq"] for event in events] == list(range(first, head["seq"] + 1))


def is_log(answer: bytes, head: Any) -> bool:
    return numbered(map(json.loads, answer.splitlines()), 1, head)


def is_log_tail(answer: bytes, head: Any) -> bool:
    return numbered(map(json.loads, answer.splitlines()), head["seq"] - TAIL + 1, head)


def is_events_tail(answer: bytes, head: Any) -> bool:
    return numbered(json.loads(answer)["events"], head["seq"] - TAIL + 1, head)


def has_head(answer: bytes, head: Any) -> bool:
    reply = json.loads(answer)
    return reply["head"] == head and not reply.get("fault")


REQUESTS: list[tuple[str, str, Check, int]] = [
    ("log/cli", "log --json", is_log, 1),
    ("tail/cli", f"log --json --last {TAIL}", is_log_tail, 20),
    ("tail/api", "/v1/events?after={tail}", is_events_tail, 100),
    ("verify/cli", "verify", lambda answer, head: answer.decode() == "{seq}:{hash}\n".format_map(head), 1),
    ("verify/api", "/v1/verify", has_head, 1),
    ("status/cli", "status --json", has_head, 20),
    ("status/api", "/v1/status", has_head, 100),
    ("tasks/api", "/v1/tasks", lambda answer, head: [task["head"] for task in json.loads(answer)] == [head], 100),
]


def sample(bench: Bench, request: str, check: Check, count: int, events: int) -> Sample:
    task = ledgers.of_events(bench, events)
    http = task.http(is_operator=True) if request.startswith("/") else None
    head = task.status()["head"]
    send = http.prepare(request.format(tail=head["seq"] - TAIL)) if http else task.host.plus(*request.split()).run
    return latency(lambda _: Step(send, lambda answer: check(answer, head)), count)


def rows(bench: Bench) -> Iterator[Row]:
    for name, request, check, count in REQUESTS:
        work = f"`GET {request.format(tail='N')}`" if request.startswith("/") else f"`host {request}`"
        set_up = partial(sample, bench, request, check, bench.scaled(count))
        yield growth(name, work, set_up, bench.scaled(100_000), "events")
