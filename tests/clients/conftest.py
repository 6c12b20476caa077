import json
import os
import pty
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

HERE = Path(__file__).parent
# Bounds a wait that has gone wrong. It is long because the first call compiles the tools.
PATIENCE = 120


class World:
    """A project and a state folder, with the binary on the PATH as `host`."""

    def __init__(self, root, cache):
        self.folder, home, programs = root / "my project", root / "state", root / "bin"
        for folder in (self.folder / "docs", self.folder / "out", home, programs):
            folder.mkdir(parents=True)
        (home / "cache").symlink_to(cache)
        self.binary = programs / "host"
        self.binary.symlink_to(Path(os.environ["REMIT_BIN"]).resolve(strict=True))
        self.env = {"PATH": f"{programs}:{os.environ['PATH']}", "HOME": str(root), "REMIT_HOME": str(home)}
        self.contract = self.folder / "contract.toml"
        shutil.copy(HERE / "contract.toml", self.contract)
        (self.folder / "docs/a.txt").write_text("alpha\n")
        (self.folder / "private.txt").write_text("not for the agent\n")

    def prepend(self, setting):
        self.contract.write_text(f"{setting}\n{self.contract.read_text()}")

    def run(self, command, **options):
        defaults = {"cwd": self.folder, "env": self.env, "capture_output": True, "text": True, "timeout": PATIENCE}
        return subprocess.run(command, **defaults | options)

    def host(self, *words, **options):
        ran = self.run([self.binary, *words], **options)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout.strip()

    def person(self, *words):
        """Runs a command at a terminal, and answers yes."""
        keyboard, terminal = pty.openpty()
        with os.fdopen(keyboard, "wb", buffering=0) as keys, os.fdopen(terminal) as stdin:
            keys.write(b"y\n")
            return self.host(*words, stdin=stdin)

    def status(self):
        return json.loads(self.run([self.binary, "status", "--json"]).stdout)

    def events(self, kind):
        events = map(json.loads, self.host("log", "--json").splitlines())
        return [event for event in events if event["event"] == kind]

    def until(self, probe):
        deadline = time.monotonic() + PATIENCE
        while not (found := probe()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.05)
        return found

    def waiting(self):
        """The ID of the first approval, once there is one."""
        return self.until(lambda: self.status()["waiting"])[0]

    @contextmanager
    def serve(self):
        command = [self.binary, "serve", "--listen", "127.0.0.1:0"]
        with subprocess.Popen(command, cwd=self.folder, env=self.env, stderr=subprocess.PIPE, text=True) as service:
            try:
                yield next(line.split()[-1] for line in service.stderr if "listening on" in line)
            finally:
                service.kill()


@pytest.fixture
def world(tmp_path, pytestconfig):
    return World(tmp_path.resolve(), pytestconfig.cache.mkdir("compiled"))


@pytest.fixture
def repository():
    return HERE.parent.parent


@pytest.fixture
def anyio_backend():
    return "asyncio"
