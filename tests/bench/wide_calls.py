"""Calls of a usual size and of ten times that, through each interface."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import guests
import ledgers
import tls
from bench import Bench
from measure import Row, Sample, Step, growth, latency
from remit import CALLERS, GATEKEEPERS, Task
from wire import Accepts, equals, json_step

LINE = "the quick brown fox jumps over the lazy dog again\n"
EXTERNAL = {"source": "external", "effect": "read"}
STRIDE = 7919

Steps = Callable[[int], Step]
Feature = Callable[[Bench, str, int, int], Steps]
"""Sets up an interface, for a number of steps a round, at a size."""


def prose(size: int) -> str:
    return LINE * (size // len(LINE))


def write(bench: Bench, interface: str, count: int, size: int) -> Steps:
    """Each call of a round replaces a file of its own, so that every one can be checked after the round."""
    task = Task(bench, {"write_file": {"write": ["files"]}})
    call = CALLERS[interface](task)

    def step(number: int) -> Step:
        path, content = f"files/{number % count}", f"{number}\n{prose(size)}"
        done = holds(task, path, content, {"bytes": len(content)})
        return call("write_file", {"path": path, "content": content}, done)

    return step


def edit(bench: Bench, interface: str, count: int, size: int) -> Steps:
    task, half = Task(bench, {"edit_file": {"write": ["files"]}}), prose(size // 2)
    call = CALLERS[interface](task)
    for number in range(count):
        (task.folder / f"files/{number}").write_text(f"{half}<{number}>{half}")

    def step(number: int) -> Step:
        path, new = f"files/{number % count}", f"<{number + count}>"
        done = holds(task, path, half + new + half, {"replacements": 1})
        return call("edit_file", {"path": path, "old": f"<{number}>", "new": new}, done)

    return step


def holds(task: Task, path: str, content: str, expected: object) -> Accepts:
    return lambda output: output == expected and (task.folder / path).read_text() == content


def fetch(bench: Bench, interface: str, _: int, size: int) -> Steps:
    text = prose(size)
    origin, authority = tls.serve(bench, text)
    call = CALLERS[interface](Task(bench, {"fetch": {"hosts": [origin]}}, ca_file=str(authority)))
    return lambda number: call("fetch", {"url": f"{origin}/{number}"}, lambda output: output["body"] == text)


def arguments(bench: Bench, interface: str, _: int, size: int) -> Steps:
    args = {"text": prose(size)}
    if interface in GATEKEEPERS:
        gate = GATEKEEPERS[interface](Task(bench, {"post": {**EXTERNAL, "args": {"text": {"links": []}}}}))
        return lambda _: gate("post", args, {})
    call = CALLERS[interface](Task(bench, guests.tools(bench, "length")))
    return lambda _: call("length", args, equals({"result": len(args["text"])}))


def outputs(bench: Bench, interface: str, _: int, size: int) -> Steps:
    output = {"result": prose(size)}
    if interface in GATEKEEPERS:
        gate = GATEKEEPERS[interface](Task(bench, {"get": EXTERNAL}))
        return lambda _: gate("get", {}, output)
    call = CALLERS[interface](Task(bench, guests.tools(bench, "repeat")))
    return lambda _: call("repeat", {"text": LINE, "times": size // len(LINE)}, equals(output))


def of_tools(bench: Bench, interface: str, size: int) -> Task:
    """Each tool has a rule of its own, and a sandboxed one a grant too."""
    is_external = interface in GATEKEEPERS
    entry = EXTERNAL if is_external else {"function": "read_file", "read": ["files"]}
    rules = ({"path": {"like": [f"files/{number}.*"]}} for number in range(size))
    task = Task(bench, {f"tool_{number}": {**entry, "args": args} for number, args in enumerate(rules)})
    for number in range(size):
        (task.folder / f"files/{number}.txt").write_text(str(number))
    return task


def many_tools(bench: Bench, interface: str, _: int, size: int) -> Steps:
    task, last = of_tools(bench, interface, size), size - 1
    tool, args, output = f"tool_{last}", {"path": f"files/{last}.txt"}, {"content": str(last)}
    if interface in GATEKEEPERS:
        gate = GATEKEEPERS[interface](task)
        return lambda _: gate(tool, args, output)
    call = CALLERS[interface](task)
    return lambda _: call(tool, args, equals(output))


def listing(bench: Bench, interface: str, _: int, size: int) -> Steps:
    task = of_tools(bench, interface, size)

    def is_whole(listed: Any) -> bool:
        tools = listed if interface == "cli" else listed["tools"]
        return {tool["name"] for tool in tools} == {f"tool_{number}" for number in range(size)}

    if interface.startswith("mcp"):
        mcp = task.mcp() if interface == "mcp" else task.mcp_http()
        return lambda _: mcp.request("tools/list", {}, is_whole)
    send = task.host.plus("tools", "--json").run if interface == "cli" else task.http().prepare("/v1/tools")
    return lambda _: json_step(send, is_whole)


def provenance(bench: Bench, interface: str, _: int, size: int) -> Steps:
    """Opens results from all over the run."""
    gate = GATEKEEPERS[interface](ledgers.of_traced_calls(bench, size)[0])
    return lambda number: ledgers.traced(gate, number * STRIDE % size * 2 + 1)


def rows(bench: Bench) -> Iterator[Row]:
    def sample(steps: Feature, interface: str, count: int, size: int) -> Sample:
        return latency(steps(bench, interface, count, size), count)

    every = [*CALLERS, *GATEKEEPERS]
    table: list[tuple[str, str, Feature, Iterable[str], int, str, int]] = [
        ("write", "`write_file`", write, CALLERS, 100_000, "bytes", 10),
        ("edit", "`edit_file`", edit, CALLERS, 100_000, "bytes", 10),
        ("fetch", "`fetch` over TLS", fetch, CALLERS, 6_000, "bytes", 30),
        ("arguments", "A large argument", arguments, every, 300_000, "bytes", 10),
        ("output", "A large output", outputs, every, 300_000, "bytes", 10),
        ("tools", "A call under a large contract", many_tools, every, 50, "tools", 30),
        ("listing", "Listing a large contract", listing, CALLERS, 50, "tools", 10),
        ("provenance", "A `from` rule in a long run", provenance, GATEKEEPERS, bench.scaled(10_000), "calls", 30),
    ]
    for name, work, steps, interfaces, size, unit, count in table:
        for interface in interfaces:
            yield growth(
                f"{name}/{interface}", work, partial(sample, steps, interface, bench.scaled(count)), size, unit
            )

    def whole_run(calls: int) -> Sample:
        return lambda: ledgers.of_traced_calls(bench, calls)[1]

    run = growth("run/gate", "A whole run with `from` and budgets", whole_run, bench.scaled(10_000), "calls")
    yield replace(run, is_long=True)
