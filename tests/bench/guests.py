"""The components that the rows run, built in the work folder."""

import hashlib
import shutil
from pathlib import Path

from bench import HERE, Bench
from process import set_up

REPOSITORY = HERE.parent.parent
RUST, PLAIN, PYTHON = (f"tests/bench/guests/{name}" for name in ("remit", "plain", "python"))
RUN_PYTHON = "tools/python"
LEFT_OUT = shutil.ignore_patterns("target", "tool.wasm", "__pycache__", "Cargo.lock")


def build(bench: Bench, project: str) -> Path:
    """Gives the component of one of the repository's folders. It is built again only when its source has changed."""
    tree, digest = bench.work / "guests", hashlib.sha256()
    for folder in [project, "guest-sdk"] if project == RUST else [project]:
        shutil.copytree(REPOSITORY / folder, tree / folder, ignore=LEFT_OUT, dirs_exist_ok=True)
        for file in sorted((REPOSITORY / folder).rglob("*")):
            if file.suffix in (".rs", ".py", ".toml", ".wit", ".json"):
                digest.update(file.read_bytes())
    built = tree / f"{Path(project).name}-{digest.hexdigest()[:12]}" / "tool.wasm"
    if not built.exists():
        if (tree / project / "app.py").exists():
            bench.program("componentize-py")
        env = {"PATH": bench.path, "CARGO_TARGET_DIR": str(tree / "target"), "REMIT_HOME": str(bench.scratch())}
        set_up(bench.host, "tool", "build", tree / project, env=env)
        built.parent.mkdir(exist_ok=True)
        (tree / project / "tool.wasm").rename(built)
    return built


def tools(bench: Bench, *names: str, project: str = RUST) -> dict[str, dict[str, str]]:
    """A contract's entries for functions of a project."""
    source = str(build(bench, project))
    return {name: {"source": source} for name in names}
