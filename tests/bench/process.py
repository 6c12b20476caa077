"""Starting programs and talking to them, with as little of our own time as Python allows."""

import io
import os
import re
import select
import signal
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from measure import Wrong

CHUNK = 1 << 16


@dataclass(frozen=True)
class Command:
    """A program by its full path, its whole environment, and the file that takes its stderr."""

    words: tuple[str, ...]
    env: Mapping[str, str]
    log: str

    def plus(self, *words: str | Path) -> Self:
        return replace(self, words=(*self.words, *map(str, words)))

    def spawn(self, stdin: int, stdout: int) -> int:
        actions = [
            (os.POSIX_SPAWN_DUP2, stdin, 0),
            (os.POSIX_SPAWN_DUP2, stdout, 1),
            (os.POSIX_SPAWN_OPEN, 2, self.log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600),
        ]
        return os.posix_spawn(self.words[0], self.words, self.env, file_actions=actions)

    def run(self, stdin: str | Path = os.devnull) -> bytes:
        """Gives its stdout, once it has exited with 0."""
        source = os.open(stdin, os.O_RDONLY | os.O_NOCTTY)
        reader, writer = os.pipe()
        try:
            pid = self.spawn(source, writer)
        finally:
            os.close(source)
            os.close(writer)
        chunks = []
        while chunk := os.read(reader, CHUNK):
            chunks.append(chunk)
        os.close(reader)
        output = b"".join(chunks)
        if status := os.waitpid(pid, 0)[1]:
            code = os.waitstatus_to_exitcode(status)
            raise self.failure(f"exited with {code}: {output[-600:].decode(errors='replace')}")
        return output

    def agree(self) -> bytes:
        """Runs it on a terminal, and answers its question with yes."""
        keyboard, terminal = os.openpty()
        try:
            os.write(keyboard, b"y\n")
            return self.run(os.ttyname(terminal))
        finally:
            os.close(keyboard)
            os.close(terminal)

    def said(self) -> str:
        return Path(self.log).read_text(errors="replace")

    def failure(self, what: str) -> Wrong:
        return Wrong(f"`{' '.join(self.words)[:200]}` {what} {self.said()[-600:]}")


class Child:
    """A running program that answers a line with a line."""

    def __init__(self, command: Command) -> None:
        self.command = command
        stdin, requests = os.pipe()
        answers, stdout = os.pipe()
        self.pid = command.spawn(stdin, stdout)
        os.close(stdin)
        os.close(stdout)
        self.requests = requests
        self.answers = io.BufferedReader(io.FileIO(answers), CHUNK)

    def write(self, lines: bytes) -> None:
        os.write(self.requests, lines)

    def read(self) -> bytes:
        if line := self.answers.readline():
            return line
        raise self.command.failure("ended early:")

    def exchange(self, line: bytes) -> bytes:
        self.write(line)
        return self.read()

    def pipeline(self, lines: Sequence[bytes], depth: int) -> list[bytes]:
        """Keeps `depth` requests under way. That many must fit in a pipe."""
        self.write(b"".join(lines[:depth]))
        sent, chunks, answered = depth, [], 0
        while answered < len(lines):
            if not (chunk := self.answers.read1(CHUNK)):
                raise self.command.failure("ended early:")
            chunks.append(chunk)
            answered += chunk.count(b"\n")
            if more := lines[sent : answered + depth]:
                self.write(b"".join(more))
                sent += len(more)
        return b"".join(chunks).splitlines()

    def megabytes(self) -> float:
        """Its resident memory."""
        kibibytes = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())
        return int(kibibytes[0]) * 1024 / 1e6

    def close(self, patience: float = 2) -> None:
        """Closes its stdin, and ends it if that does not."""
        os.close(self.requests)
        ended = os.pidfd_open(self.pid)
        if not select.select([ended], [], [], patience)[0]:
            os.kill(self.pid, signal.SIGTERM)
        os.waitpid(self.pid, 0)
        os.close(ended)
        self.answers.close()


def set_up(*words: str | Path, env: Mapping[str, str] | None = None, cwd: Path | None = None) -> str:
    """Runs an untimed command in the user's environment, and gives its stdout."""
    env = {**os.environ, **(env or {})}
    ended = subprocess.run(words, env=env, cwd=cwd, capture_output=True, text=True, check=False)
    if ended.returncode:
        raise Wrong(f"`{' '.join(map(str, words))}` exited with {ended.returncode}: {ended.stderr[-2000:]}")
    return ended.stdout.strip()
