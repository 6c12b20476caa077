"""Measures Remit beside its peers in alternating rounds, checks every answer, and prints Markdown.

`tests/bench/install FOLDER` installs the peers for `--work FOLDER`. It all needs Linux. A ratio is the median over the
rounds, with the lowest and the highest. The exit code is 1 if a program failed or answered wrongly.
"""

import argparse
import os
import sys
import time
from fnmatch import fnmatch
from pathlib import Path

import peers
import replicas
import report
import versus_invoke
import versus_mcp
import versus_work
import wide_calls
import wide_ledger
from bench import Bench
from measure import Missing, Row, measure
from process import set_up

GROUPS = {
    "peers": ("Remit's lead", [versus_invoke.rows, versus_mcp.rows, versus_work.rows]),
    "wide": ("Growth", [wide_calls.rows, wide_ledger.rows]),
    "replicas": ("Gain", [replicas.rows]),
}
MCP_HELP = """another MCP server on stdio; repeatable. With {folder} in COMMAND it must offer read_text_file and
search_files there, and otherwise echo(text). {components} becomes a folder with one component that exports that echo,
in Rust or Python as the row needs"""


def path(text: str) -> Path:
    return Path(text).expanduser().resolve()


def server(text: str) -> tuple[str, str]:
    name, command = text.split("=", 1)
    return name, command


def options() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python3 tests/bench", description=__doc__)
    add, cargo = parser.add_argument, os.environ.get("CARGO_HOME", "~/.cargo")
    add("rows", nargs="*", metavar="ROW", help="a group, a row, the part before its slash, or a glob; default: all")
    add("--host", type=path, default="target/release/host", help="the binary; default: %(default)s")
    add("--work", type=path, default="~/.cache/remit-bench", help="keeps peers and slow set-up; default: %(default)s")
    add("--source", type=path, default=f"{cargo}/registry/src", help="code for grep; default: %(default)s")
    add("--mcp", type=server, action="append", default=[], metavar="NAME=COMMAND", help=MCP_HELP)
    add("--postgres", metavar="URL", help="a database for the replicas' rows, which leave their tasks in it")
    add("--rounds", type=int, choices=range(1, 1000), metavar="N", help="default: 7, or 1 with --quick")
    add("--quick", action="store_true", help="a smoke run with little work, whose figures mean nothing")
    add("--list", action="store_true", help="name the rows, and run none")
    return parser


def selects(word: str, group: str, row: Row) -> bool:
    return word in (group, row.name.partition("/")[0]) or fnmatch(row.name, word)


def run(bench: Bench, rows: list[tuple[str, Row]], rounds: int) -> int:
    print(f"{report.hardware()}. Rounds: {rounds}.\n")
    print(", ".join([set_up(bench.host, "--version"), *peers.versions(bench)]) + ".")
    notes: dict[str, None] = {}
    has_failed, table = False, None
    for group, row in rows:
        if group != table:
            print(f"\n{report.heading(GROUPS[table := group][0])}")
        start = time.monotonic()
        with bench.row:
            outcomes = measure(row, rounds)
        print(*report.lines(row, outcomes), sep="\n", flush=True)
        if not sys.stdout.isatty():
            print(f"{row.name} took {time.monotonic() - start:.1f} s", file=sys.stderr)
        for side, outcome in outcomes.items():
            if isinstance(outcome.problem, Missing):
                notes[f"Skipped: {outcome.problem}"] = None
            elif outcome.problem:
                has_failed = True
                notes[f"{row.name}, {side}: {' '.join(str(outcome.problem).split())}"] = None
    print("".join(f"\n- {note}" for note in notes))
    return int(has_failed)


def main() -> int:
    parser = options()
    args = parser.parse_intermixed_args()
    bench = Bench(args.host, args.work, args.source, dict(args.mcp), args.postgres, args.quick)
    rows = [(group, row) for group, (_, parts) in GROUPS.items() for part in parts for row in part(bench)]
    if unknown := [word for word in args.rows if not any(selects(word, *row) for row in rows)]:
        parser.error(f"no row is called {unknown[0]}; see --list")
    rows = [row for row in rows if any(selects(word, *row) for word in args.rows or ["*"])]
    if args.list:
        print(*(f"{group:9}{row.name:22}{row.work}" for group, row in rows), sep="\n")
        return 0
    if not bench.host.is_file():
        parser.error(f"{bench.host} does not exist; run `cargo build --release`, or give --host")
    bench.work.mkdir(parents=True, exist_ok=True)
    return run(bench, rows, args.rounds or (1 if args.quick else 7))


sys.exit(main())
