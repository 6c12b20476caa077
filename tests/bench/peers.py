"""How each peer is started."""

import json
import shlex
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import guests
from bench import HERE, Bench
from measure import Missing, Wrong
from process import Command, set_up

SYSTEM_PYTHON = "/usr/bin/python3"
# By default ACT writes an audit trail to stderr, here a file. That is the nearest that it has to a ledger.
ACT_FLAGS: dict[str, list[str]] = {"ACT": [], "ACT --no-audit": ["--no-audit"]}
WASMTIME_VERSION = "from importlib.metadata import version; print('wasmtime', version('wasmtime'))"
FOLDER, COMPONENTS = "{folder}", "{components}"


def installed(bench: Bench, path: str, what: str) -> Path:
    if not (file := bench.work / "peers" / path).exists():
        raise bench.missing(what)
    return file


def act(bench: Bench, flags: list[str], verb: str, *words: str) -> Command:
    guest = installed(bench, "act/tool.wasm", "ACT's guest")
    return bench.command(bench.program("act"), verb, *flags, guest, *words)


def act_echo(bench: Bench, flags: list[str]) -> Command:
    return act(bench, flags, "run", "--mcp", "--deny", "fs")


def act_files(bench: Bench, flags: list[str], folder: Path) -> Command:
    return act(bench, flags, "run", "--mcp", "--allow", f"fs={folder}/**:ro")


def node(bench: Bench, folder: Path) -> Command:
    return bench.command(bench.program("node", "nodejs"), bench.program("mcp-server-filesystem"), folder)


def ripgrep(bench: Bench) -> Command:
    return bench.command(bench.program("rg"), "-j1", "--no-config", "--no-ignore", "--line-number", "--no-heading")


def system_python() -> str:
    if not Path(SYSTEM_PYTHON).exists():
        raise Missing(f"{SYSTEM_PYTHON} is not installed; install the package `python3`")
    return SYSTEM_PYTHON


def bubblewrap(bench: Bench) -> Command:
    """Takes a script. It has no network and sees only the system's programs, and Python skips `site`."""
    mounts = [word for root in ("/usr", "/lib", "/lib64") for word in ("--ro-bind-try", root, root)]
    walls = ["--unshare-all", "--die-with-parent", "--new-session", *mounts]
    return bench.command(bench.program("bwrap"), *walls, system_python(), "-I", "-S", "-c")


def wasmtime_python(bench: Bench) -> Path:
    return installed(bench, "python/bin/python", "wasmtime")


def unmetered(bench: Bench, tool: str) -> Command:
    return bench.command(wasmtime_python(bench), "-I", HERE / "unmetered.py", guests.build(bench, guests.RUST), tool)


def given(bench: Bench, template: str, placeholder: str, folder: Callable[[], Path]) -> Command:
    program, *words = shlex.split(template)
    if not (found := shutil.which(program, path=bench.path)):
        raise Missing(f"{program} is not on PATH; correct --mcp")
    return bench.command(
        found, *(word.replace(placeholder, str(folder())) if placeholder in word else word for word in words)
    )


def given_echoes(bench: Bench, project: str) -> dict[str, Callable[[], Command]]:
    """The `--mcp` servers that can echo with a project's component. One that loads no component counts as Rust."""

    def components() -> Path:
        return Path(shutil.copy(guests.build(bench, project), bench.scratch() / "echo.wasm")).parent

    return {
        name: partial(given, bench, template, COMPONENTS, components)
        for name, template in bench.servers.items()
        if FOLDER not in template and (COMPONENTS in template or project == guests.PLAIN)
    }


def file_servers(bench: Bench) -> dict[str, Callable[[Path], Command]]:
    def command(template: str, folder: Path) -> Command:
        return given(bench, template, FOLDER, lambda: folder)

    others = {name: partial(command, template) for name, template in bench.servers.items() if FOLDER in template}
    return {"Node": partial(node, bench), **others}


def versions(bench: Bench) -> Iterator[str]:
    """Of the peers that are installed."""

    def of(program: str) -> str:
        return set_up(bench.program(program), "--version").splitlines()[0]

    def file_server() -> str:
        package = Path(bench.program("mcp-server-filesystem")).resolve().parent.parent / "package.json"
        return f"server-filesystem {json.loads(package.read_text())['version']} on Node {of('node')}"

    asks: list[Callable[[], str]] = [
        *(partial(of, program) for program in ("act", "rg", "bwrap", "componentize-py")),
        file_server,
        lambda: set_up(system_python(), "--version"),
        lambda: set_up(wasmtime_python(bench), "-c", WASMTIME_VERSION),
    ]
    for ask in asks:
        try:
            yield ask()
        except (Missing, Wrong):
            continue
