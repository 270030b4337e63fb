"""A program's output: read for numbers as it comes, and kept for the result."""

import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import attrs

from restartlab.adapters._process import Process
from restartlab.adapters._wrapping import brief
from restartlab.attempt import Deferred

_LONGEST_LINE = 2**20  # bytes; a longer line is kept in the output, but not read for numbers

Reader: TypeAlias = "Callable[[str], float | None] | re.Pattern[str]"


def text(data: bytes) -> str:
    return data.decode(errors="replace").replace("\r\n", "\n")


@attrs.frozen(repr=False)
class Output:
    """What a program wrote in one attempt. ``str(output)`` is its standard output.

    Attributes:
        argv: The command as it was run.
        returncode: Its exit code, or None if it was stopped.
        stdout_bytes: Its whole standard output.
        stderr_bytes: Its whole error output.
        file: What it wrote to ``{output}``, or None.
    """

    argv: tuple[str, ...]
    returncode: int | None
    stdout_bytes: bytes
    stderr_bytes: bytes
    file: bytes | None = None

    @property
    def stdout(self) -> str:
        """Its standard output, read as UTF-8."""
        return text(self.stdout_bytes)

    @property
    def stderr(self) -> str:
        """Its error output, read as UTF-8."""
        return text(self.stderr_bytes)

    def __str__(self) -> str:
        return self.stdout

    def __repr__(self) -> str:
        end = "was stopped" if self.returncode is None else f"exited with {self.returncode}"
        return f"<output of {self.argv[0]}, which {end}: {len(self.stdout_bytes):,} bytes>"


class OutputFile:
    """A path of one attempt's own, which goes when the run has no more use for the attempt."""

    def __init__(self) -> None:
        # Its removal is arranged first: with mkdtemp, Ctrl-C could come between the two.
        folder = Path(tempfile.gettempdir(), f"restartlab-{os.urandom(12).hex()}").absolute()
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        folder.mkdir(mode=0o700)
        self.path = folder / "output"


def _load(argv: list[str], process: Process, file: OutputFile | None) -> Output:
    written = file.path.read_bytes() if file is not None and file.path.is_file() else None
    returncode = None if process.signalled else process.returncode
    return Output(tuple(argv), returncode, process.read(0), process.read(1), written)


class SpooledOutput(Deferred):
    """An :class:`Output` that stays on disk unless the run keeps it.

    Attributes:
        fingerprint: What stands for it when attempts are compared, or None.
    """

    fingerprint: bytes | None = None

    @classmethod
    def of(cls, argv: list[str], process: Process, file: OutputFile | None) -> "SpooledOutput":
        return cls(_load, argv, process, file)

    def __reduce__(self) -> Any:
        return Output, attrs.astuple(self(), recurse=False)


def as_reader(name: str, reader: Any) -> "Reader | None":
    if isinstance(reader, str):
        try:
            reader = re.compile(reader)
        except re.error as error:
            raise ValueError(f"{name}={reader!r} is no regular expression: {error}") from None
    if isinstance(reader, re.Pattern):
        if reader.groups != 1:
            raise ValueError(f"{name}={reader.pattern!r} must have one (group), around the number")
    elif reader is not None and not callable(reader):
        raise TypeError(f"{name} must be a pattern or a function of a line, not {reader!r}")
    return reader  # type: ignore[no-any-return]


def read_number(name: str, reader: "Reader | None", line: str) -> float | None:
    found: Any
    if isinstance(reader, re.Pattern):
        match = reader.search(line)
        found = match[1] if match else None
    else:
        found = None if reader is None else reader(line)
    if found is None or found is False:
        return None
    try:
        return float(found)
    except (TypeError, ValueError):
        raise ValueError(
            f"{name} must read a number or None, but it read {brief(found)} from {line[:200]!r}"
        ) from None


class Lines:
    """Cuts a stream into whole lines. Half a line could hold half a number."""

    def __init__(self) -> None:
        self._rest: bytes | None = b""  # None within a line that is too long

    def feed(self, data: bytes) -> list[str]:
        *lines, rest = ((self._rest or b"") + data).replace(b"\r", b"\n").split(b"\n")
        skipping = self._rest is None
        self._rest = None if (skipping and not lines) or len(rest) > _LONGEST_LINE else rest
        return [line.decode(errors="replace") for line in lines[skipping:] if line]
