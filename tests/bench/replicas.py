"""Calls a second through replicas of `host serve` that share one PostgreSQL ledger."""

import json
import select
import time
from collections.abc import Iterator
from functools import partial

import guests
from bench import Bench
from measure import Missing, Row, Sample, Wrong, sides
from remit import Task, connect, host, ok, serve
from wire import Http, equals, line

CONNECTIONS = 24
CALL = line({"tool": "echo", "args": {"text": "hello"}})


def flood(connections: list[Http], count: int) -> float:
    """Keeps a call under way on every connection until `count` are answered, and gives their rate."""
    requests = {http.socket.fileno(): (http, http.encode("/v1/call", CALL)) for http in connections}
    answers: list[bytes] = []
    with select.epoll() as poll:
        start = time.perf_counter()
        for http, request in requests.values():
            poll.register(http.socket, select.EPOLLIN)
            http.socket.sendall(request)
        while len(answers) < count:
            for descriptor, _ in poll.poll():
                http, request = requests[descriptor]
                answers.append(http.read())
                if len(answers) + len(connections) <= count:
                    http.socket.sendall(request)
        seconds = time.perf_counter() - start
    if wrong := next((answer for answer in answers if not ok(equals({"result": "hello"}))(json.loads(answer))), None):
        raise Wrong(f"wrong answer: {wrong[:600]!r}")
    return count / seconds


def sample(bench: Bench, task_count: int, replica_count: int) -> Sample:
    if not bench.postgres:
        raise Missing("give the URL of a PostgreSQL database for test data with --postgres")
    replicas = [host(bench, bench.scratch() / "home", REMIT_LEDGER=bench.postgres) for _ in range(replica_count)]
    tasks = [Task(bench, guests.tools(bench, "echo"), calls=100_000_000) for _ in range(task_count)]
    contracts = [f"--contract={task.contract}" for task in tasks]
    ports = [serve(bench, replica.plus(*contracts)) for replica in replicas]
    tokens = [replicas[0].plus("token", contract).run() for contract in contracts]
    # Each task has neighbouring connections, and so reaches every replica.
    connections = [
        connect(bench, ports[number % replica_count], tokens[number * task_count // CONNECTIONS])
        for number in range(CONNECTIONS)
    ]
    return partial(flood, connections, CONNECTIONS * bench.scaled(200))


def rows(bench: Bench) -> Iterator[Row]:
    for name, tasks in (("one-task", 1), ("many-tasks", 8)):
        work = f"Echoes with a budget on {CONNECTIONS} connections; tasks: {tasks}"
        both = sides(partial(sample, bench, tasks), {"3 replicas": 3, "1 replica": 1})
        yield Row(f"replicas/{name}", work, both, unit="calls/s")
