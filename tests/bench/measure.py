"""Rows, and their measurement in alternating rounds."""

import itertools
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple, TypeVar

Sample = Callable[[], float]
"""Does one round's work, and gives its figure."""
Side = Callable[[], Sample]
"""Sets up one contestant."""
Contestant = TypeVar("Contestant")

LONG_ROUNDS = 3


class Missing(Exception):
    """Something is not installed or not given. The message says how to supply it."""


class Wrong(Exception):
    """A program failed, or gave a wrong answer."""


class Step(NamedTuple):
    """One request, encoded already. Only `send` is timed."""

    send: Callable[[], bytes]
    is_right: Callable[[bytes], bool]

    def check(self, answer: bytes) -> None:
        try:
            if self.is_right(answer):
                return
        except (LookupError, TypeError, ValueError):
            pass
        raise Wrong(f"wrong answer: {answer[:600].decode(errors='replace')}")

    def run(self) -> bytes:
        answer = self.send()
        self.check(answer)
        return answer


@dataclass(frozen=True)
class Row:
    """Sides that are each compared with the first."""

    name: str
    work: str
    sides: Mapping[str, Side]
    goal: str = ""
    unit: Literal["ms", "MB", "calls/s"] = "ms"
    is_long: bool = False
    """A long row has no warm-up round, and few rounds."""


@dataclass
class Outcome:
    """One side's figure in each round, or why it has none."""

    figures: list[float] = field(default_factory=list)
    problem: Exception | None = None


def sides(set_up: Callable[[Contestant], Sample], contestants: Mapping[str, Contestant]) -> dict[str, Side]:
    return {name: partial(set_up, contestant) for name, contestant in contestants.items()}


def growth(name: str, work: str, set_up: Callable[[int], Sample], size: int, unit: str) -> Row:
    """A row of the same work at a size and at ten times that."""
    return Row(name, work, sides(set_up, {f"{each:,} {unit}": each for each in (size, size * 10)}))


def timed(steps: Sequence[Step]) -> list[float]:
    """Gives each step's milliseconds.

    Answers are checked after the last, so that no pause hides work that a server does after it has answered.
    """
    answers, times = [], []
    for send, _ in steps:
        start = time.perf_counter_ns()
        answer = send()
        times.append((time.perf_counter_ns() - start) / 1e6)
        answers.append(answer)
    check_all(steps, answers)
    return times


def latency(step: Callable[[int], Step], count: int) -> Sample:
    """The median time of `count` steps, which are numbered on from round to round."""
    numbers = itertools.count()
    return lambda: statistics.median(timed([step(number) for number in itertools.islice(numbers, count)]))


def check_all(steps: Sequence[Step], answers: Sequence[bytes]) -> None:
    for step, answer in zip(steps, answers, strict=True):
        step.check(answer)


def measure(row: Row, rounds: int) -> dict[str, Outcome]:
    """Runs the sides in turn, in the opposite order every other round. A side that fails drops out."""
    outcomes = {name: Outcome() for name in row.sides}
    samples: dict[str, Sample] = {}
    for number in range(min(rounds, LONG_ROUNDS) if row.is_long else rounds):
        for name, outcome in list(outcomes.items())[:: -1 if number % 2 else 1]:
            if outcome.problem:
                continue
            try:
                if name not in samples:
                    samples[name] = row.sides[name]()
                    if not row.is_long:
                        samples[name]()
                outcome.figures.append(samples[name]())
            except (Missing, Wrong, OSError) as problem:
                outcome.problem = problem
    return outcomes
