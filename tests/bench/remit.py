"""A task, and each interface through which Remit serves it."""

import itertools
import json
import re
import secrets
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from bench import Bench
from measure import Step
from process import Child, Command
from wire import Accepts, Http, Mcp, greet, json_step, line, over_stdio

Caller = Callable[[str, object, Accepts], Step]
"""Calls a sandboxed tool with arguments, and judges its output."""
Gatekeeper = Callable[[str, object, object], Step]
"""Has an external tool's arguments judged, and reports its output."""

GATE = ("gate", "--no-wait")
LONGEST_WORD = 100_000
CALL_ID = re.compile(rb'"call": ?("[^"]+")')


class Task:
    """A contract with a $REMIT_HOME of its own. Without a `kept` folder, both last for one row."""

    def __init__(self, bench: Bench, tools: Mapping[str, object], kept: Path | None = None, **keys: object) -> None:
        self.bench, root = bench, kept or bench.scratch()
        self.folder, self.name = root / "task", root.name if kept else f"bench-{secrets.token_hex(6)}"
        (self.folder / "files").mkdir(parents=True, exist_ok=True)
        self.contract = self.folder / "contract.json"
        self.contract.write_text(json.dumps({"task": self.name, "tools": tools, **keys}))
        self.host = host(bench, root / "home", REMIT_CONTRACT=str(self.contract))

    def status(self) -> Any:
        return json.loads(self.host.plus("status", "--json").run())

    def invoke(self, tool: str, args: object) -> Command:
        text = line(args)
        word = text.decode() if len(text) < LONGEST_WORD else f"@{self.bench.file(text)}"
        return self.host.plus("invoke", tool, "--args", word)

    def mcp(self) -> Mcp:
        return over_stdio(greet(self.bench.start(self.host.plus("mcp"))))

    def http(self, is_operator: bool = False) -> Http:
        token = self.host.plus("token", "--operator").agree() if is_operator else self.host.plus("token").run()
        return connect(self.bench, serve(self.bench, self.host), token)

    def mcp_http(self) -> Mcp:
        return Mcp(partial(self.http().prepare, "/mcp"))


def host(bench: Bench, home: Path, **env: str) -> Command:
    """All homes share one cache of compiled tools, since a Python component takes long to compile."""
    cache = bench.work / "cache"
    cache.mkdir(0o700, exist_ok=True)
    if not home.exists():
        home.mkdir(0o700)
        (home / "cache").symlink_to(cache)
    return bench.command(bench.host, REMIT_HOME=str(home), **env)


def serve(bench: Bench, command: Command) -> int:
    """Starts the service, and gives its port."""
    bench.start(command.plus("serve", "--listen", "127.0.0.1:0"), patience=0)
    deadline = time.monotonic() + 60
    while not (listening := re.search(r"listening on \S+:(\d+)\n", command.said())):
        if time.monotonic() > deadline:
            raise command.failure("did not start to serve:")
        time.sleep(0.005)
    return int(listening[1])


def connect(bench: Bench, port: int, token: bytes) -> Http:
    http = Http(port, token.decode().strip())
    bench.row.callback(http.close)
    return http


def ok(accepts: Accepts) -> Accepts:
    return lambda answer: answer["status"] == "ok" and accepts(answer["output"])


def structured(accepts: Accepts) -> Accepts:
    return lambda result: accepts(result["structuredContent"])


def by_cli(task: Task) -> Caller:
    return lambda tool, args, accepts: json_step(task.invoke(tool, args).run, ok(accepts))


def by_mcp(mcp: Mcp) -> Caller:
    return lambda tool, args, accepts: mcp.call(tool, args, structured(accepts))


def by_api(task: Task) -> Caller:
    post = partial(task.http().prepare, "/v1/call")
    return lambda tool, args, accepts: json_step(post(line({"tool": tool, "args": args})), ok(accepts))


def gatekeeper(judge: Callable[[bytes], Callable[[], bytes]], report: Callable[[bytes], bytes]) -> Gatekeeper:
    def step(tool: str, args: object, output: object) -> Step:
        ask, rest = judge(line({"tool": tool, "args": args})), b"," + line({"output": output})[1:]

        def send() -> bytes:
            verdict = ask()
            call = CALL_ID.search(verdict)
            return b"[%b,%b]" % (verdict, report(b'{"call":%b%b' % (call[1], rest))) if call else verdict

        return json_step(send, lambda answers: [answer["status"] for answer in answers] == ["allowed", "recorded"])

    return step


def over_gate(gate: Child) -> Gatekeeper:
    return gatekeeper(lambda request: partial(gate.exchange, request), gate.exchange)


def by_gate(task: Task) -> Gatekeeper:
    return over_gate(task.bench.start(task.host.plus(*GATE)))


def by_api_gate(task: Task) -> Gatekeeper:
    http = task.http()
    return gatekeeper(partial(http.prepare, "/v1/gate"), lambda body: http.prepare("/v1/report", body)())


def by_hook(task: Task) -> Gatekeeper:
    hook = task.host.plus("hook", "claude-code")
    ids = map(f"{secrets.token_hex(6)}-{{}}".format, itertools.count())

    def step(tool: str, args: object, output: object) -> Step:
        event = {"tool_name": tool, "tool_input": args, "tool_use_id": next(ids), "cwd": str(task.folder)}
        before = task.bench.file(line({**event, "hook_event_name": "PreToolUse"}))
        after = task.bench.file(line({**event, "hook_event_name": "PostToolUse", "tool_response": output}))
        # The hook allows by saying nothing.
        return Step(lambda: hook.run(before) + hook.run(after), lambda said: not said)

    return step


CALLERS: Mapping[str, Callable[[Task], Caller]] = {
    "cli": by_cli,
    "mcp": lambda task: by_mcp(task.mcp()),
    "mcp-http": lambda task: by_mcp(task.mcp_http()),
    "api": by_api,
}
GATEKEEPERS: Mapping[str, Callable[[Task], Gatekeeper]] = {"gate": by_gate, "api-gate": by_api_gate, "hook": by_hook}
