"""Folders to search, made once in the work folder."""

import hashlib
import itertools
import json
import shutil
from collections.abc import Callable
from pathlib import Path

from bench import Bench
from measure import Missing

SOURCE_SUFFIXES = {".rs", ".c", ".h", ".cc", ".cpp", ".go", ".java", ".js", ".py", ".ts"}
NEEDLES = 50
NEEDLE_GLOB = "needle-*.txt"
NEEDLE_LINE = b"fn planted_needle_%d() {}\n"

Corpus = tuple[Path, list[str]]
"""A folder, and what a search must find below it, in order."""


def kept(root: Path, fill: Callable[[Path], list[str]]) -> Corpus:
    folder, answer = root / "files", root / "answer.json"
    if not answer.exists():
        shutil.rmtree(root, ignore_errors=True)
        answer.write_text(json.dumps(sorted(fill(folder))))
    return folder, json.loads(answer.read_text())


def put(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)


def names(bench: Bench, count: int) -> Corpus:
    """Empty files, a hundred to a folder, of which a few match NEEDLE_GLOB."""

    def fill(folder: Path) -> list[str]:
        kinds = ("file" if number % (count // NEEDLES) else "needle" for number in range(count))
        paths = [f"{number // 2000}/{number // 100}/{kind}-{number}.txt" for number, kind in enumerate(kinds)]
        for path in paths:
            put(folder / path, b"")
        return [path for path in paths if "needle" in path]

    return kept(bench.work / f"names-{count}", fill)


def source(bench: Bench, size: int) -> Corpus:
    """Copies of real source, with a few NEEDLE_LINEs at known `path:line`s. No file is hidden, ignored or binary."""

    def fill(folder: Path) -> list[str]:
        files = sorted(file for file in bench.source.rglob("*") if file.suffix in SOURCE_SUFFIXES and file.is_file())
        paths = [path for file in files if "/." not in "/" + (path := str(file.relative_to(bench.source)))]
        paths = [path for path in paths if b"\0" not in (bench.source / path).read_bytes()]
        if not paths:
            raise Missing(f"{bench.source} holds no source code; name a folder with --source")
        planted: list[str] = []
        written = 0
        for number, path in enumerate(itertools.cycle(paths)):
            copy, text = f"{number // len(paths)}/{path}", (bench.source / path).read_bytes() + b"\n"
            text = text[: size - written].rpartition(b"\n")[0] + b"\n"
            if written >= len(planted) * size / NEEDLES:
                planted.append("{}:{}".format(copy, text.count(b"\n") + 1))
                text += NEEDLE_LINE % number
            put(folder / copy, text)
            if (written := written + len(text)) >= size:
                break
        return planted

    return kept(bench.work / f"source-{size}-{hashlib.sha256(bytes(bench.source)).hexdigest()[:8]}", fill)
