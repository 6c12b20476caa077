"""Tasks with a long past, made by real calls."""

from contextlib import closing

import guests
from bench import Bench
from measure import Step, timed
from process import Child
from remit import GATE, Gatekeeper, Task, by_mcp, over_gate
from wire import equals, greet, over_stdio

FROM_SEARCH = {
    "search": {"source": "external", "effect": "read"},
    "open": {"source": "external", "effect": "read", "args": {"id": {"from": ["search.items.id"]}}},
}
BUDGETS = [1_000_000, "1000000/day"]


def of_events(bench: Bench, events: int) -> Task:
    """A task with an `echo` and at least that many events, which is kept in the work folder."""
    task = Task(bench, guests.tools(bench, "echo"), bench.work / f"events-{events}")
    # A rebuilt tool changes the contract.
    task.host.plus("resume").agree()
    while (lacking := events - task.status()["head"]["seq"]) > 0:
        with closing(greet(Child(task.host.plus("mcp")))) as server:
            call = by_mcp(over_stdio(server))
            # A call records its intent and its result.
            for text in map(str, range(lacking // 2 + 1)):
                call("echo", {"text": text}, equals({"result": text})).run()
    return task


def traced(gate: Gatekeeper, number: int) -> Step:
    """A run's call by its number: searches, each followed by opening what the search half as far in found."""
    if number % 2:
        return gate("open", {"id": f"item-{number // 4}"}, {"text": "found"})
    return gate("search", {"query": f"query {number}"}, {"items": [{"id": f"item-{number // 2}", "title": "An item"}]})


def of_traced_calls(bench: Bench, calls: int) -> tuple[Task, float]:
    """A new task after that many calls through `host gate`, and the milliseconds that they took together."""
    task = Task(bench, FROM_SEARCH, calls=BUDGETS)
    with closing(Child(task.host.plus(*GATE))) as child:
        gate = over_gate(child)
        return task, sum(timed([traced(gate, number) for number in range(calls)]))
