"""What every row shares: the options, the work folder, and what lives as long as one row."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from measure import Missing
from process import Child, Command

HERE = Path(__file__).resolve().parent
QUICK_DIVISOR = 100


@dataclass(frozen=True)
class Bench:
    host: Path
    work: Path
    source: Path
    servers: Mapping[str, str]
    postgres: str | None
    is_quick: bool
    row: ExitStack = field(default_factory=ExitStack)
    """Closed after each row."""

    def scaled(self, full: int) -> int:
        """A count or size that a quick run cuts down."""
        return max(1, full // QUICK_DIVISOR) if self.is_quick else full

    def scratch(self) -> Path:
        """An empty folder on the work folder's disk, since /tmp may be one on which a sync costs nothing."""
        return Path(self.row.enter_context(tempfile.TemporaryDirectory(prefix="scratch-", dir=self.work)))

    def file(self, content: bytes) -> Path:
        descriptor, path = tempfile.mkstemp(prefix="scratch-", dir=self.work)
        self.row.callback(os.unlink, path)
        with open(descriptor, "wb") as file:
            file.write(content)
        return Path(path)

    @property
    def path(self) -> str:
        return f"{self.work / 'peers/bin'}{os.pathsep}{os.environ['PATH']}"

    def missing(self, what: str) -> Missing:
        return Missing(f"{what} is not installed; run `tests/bench/install {self.work}`")

    def program(self, name: str, package: str | None = None) -> str:
        """Finds a peer, or a program from the system's `package`."""
        if found := shutil.which(name, path=self.path):
            return found
        raise Missing(f"{name} is not installed; install the package `{package}`") if package else self.missing(name)

    def command(self, *words: str | Path, **env: str) -> Command:
        """Every program gets the same small environment, with none of the user's settings."""
        home = self.work / "home"
        home.mkdir(exist_ok=True)
        return Command(tuple(map(str, words)), {"PATH": self.path, "HOME": str(home), **env}, str(self.file(b"")))

    def start(self, command: Command, patience: float = 2) -> Child:
        child = Child(command)
        self.row.callback(child.close, patience)
        return child
