"""The tool `run_python`: an agent's own code on CPython.

Module level runs once, when the component is built. Each call starts from a snapshot of the memory that it leaves.
"""

import atexit
import gc
import io
import json
import linecache
import os
import random
import sys
import tempfile
import traceback
import types
from contextlib import suppress

import library

# In angle brackets, so that CPython's search for the source of a syntax error is one of Remit's harmless look-ups.
FILENAME = "<code>"


class Capture(io.BytesIO):
    """A standard stream's bytes, which outlive a script that closes the stream."""

    def close(self) -> None:
        pass

    def text(self) -> str:
        return self.getvalue().decode(errors="replace")


def stream(buffer: io.BytesIO) -> io.TextIOWrapper:
    return io.TextIOWrapper(buffer, encoding="utf-8", errors="backslashreplace", write_through=True)


def execute(code: str) -> tuple[int, str | None]:
    """Runs `code` as `python -c` would, and gives its exit code and any traceback."""
    linecache.cache[FILENAME] = (len(code), None, code.splitlines(keepends=True), FILENAME)
    try:
        exec(compile(code, FILENAME, "exec", dont_inherit=True), vars(MAIN))
    except SystemExit as ended:
        if ended.code is None or isinstance(ended.code, int):
            return int(ended.code or 0), None
        print(ended.code, file=STDERR)
        return 1, None
    except BaseException as error:
        # The first frame is this function's.
        frames = error.__traceback__ and error.__traceback__.tb_next
        text = "".join(traceback.format_exception(type(error), error, frames))
        return 1, text.encode(errors="backslashreplace").decode()
    return 0, None


def finish() -> None:
    """Does the part of an interpreter's shutdown that a script can depend on."""
    atexit._run_exitfuncs()
    # A file that the script left open may hold unwritten data. What is older than the call is frozen, so not listed.
    for found in gc.get_objects():
        if isinstance(found, (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)):
            with suppress(ValueError):  # It is closed or detached.
                found.flush()


class WitWorld:
    """The world `remit:tool`."""

    def call(self, name: str, args: str) -> str:
        arguments = DECODE(args)
        STDIN.write((arguments.get("stdin") or "").encode())
        STDIN.seek(0)
        # Otherwise every call would draw the snapshot's numbers.
        random.seed(os.urandom(32))
        # Componentize-py needs its search path until the snapshot is taken.
        sys.argv, sys.path = ["-c"], []
        sys.modules["__main__"] = MAIN
        os.chdir(os.readlink("/.remit-folder"))  # noqa: PTH115 - pathlib would touch far more of the snapshot.
        exit_code, trace = execute(arguments["code"])
        finish()
        output = {"stdout": OUT.text(), "stderr": ERR.text(), "exit_code": exit_code}
        return ENCODE(output if trace is None else output | {"traceback": trace})


def temporary_folders() -> list[str]:
    """Stands in for tempfile's list, since trying to write in `/tmp` would halt the task."""
    if "TMPDIR" not in os.environ:
        raise FileNotFoundError("there is no temporary folder; pass dir= with a folder that you may write to")
    return [os.environ["TMPDIR"]]


DECODE, ENCODE = json.JSONDecoder().decode, json.JSONEncoder().encode
MAIN = types.ModuleType("__main__")
STDIN, OUT, ERR = io.BytesIO(), Capture(), Capture()
STDERR = stream(ERR)

library.embed()
vars(tempfile)["_candidate_tempdir_list"] = temporary_folders
for attribute, opened in {"stdin": stream(STDIN), "stdout": stream(OUT), "stderr": STDERR}.items():
    setattr(sys, attribute, opened)
    setattr(sys, f"__{attribute}__", opened)
gc.collect()
# A collection would otherwise write to, and so copy, every page of the snapshot.
gc.freeze()
