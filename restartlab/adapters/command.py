"""A searcher that runs a program."""

import math
import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from time import perf_counter
from typing import Any

import attrs

from restartlab._checks import checked, non_negative, optional, real, whole
from restartlab.adapters._given import BY_VERDICT, Given
from restartlab.adapters._output import (
    Lines,
    Output,
    OutputFile,
    Reader,
    SpooledOutput,
    as_reader,
    read_number,
    text,
)
from restartlab.adapters._process import Chunk, Process
from restartlab.adapters.budgeted import blind_cutoff
from restartlab.attempt import Outcome, Report, plain
from restartlab.limit import Limit, Progress
from restartlab.problem import Problem
from restartlab.searcher import Searcher
from restartlab.start import Start
from restartlab.tracker import Tracker

_FIELD = re.compile(r"\{(seed|cutoff|cutoff:d|index|output)\}")
_NO_CUTOFF = 2**31 - 1
_QUOTED = 2000  # bytes of output in an error's message


class CommandError(RuntimeError):
    """A program failed. The message ends with its error output.

    Attributes:
        output: All that it wrote, as an :class:`Output`.
    """

    output: Output


def _as_argv(argv: Sequence[Any]) -> tuple[str, ...]:
    if isinstance(argv, (str, bytes, os.PathLike)) or not isinstance(argv, Iterable):
        raise TypeError(
            f"argv must be a list such as ['solver', '--seed={{seed}}'], not {argv!r}: "
            "no shell is there to split it"
        )
    words = tuple(str(a) if isinstance(a, (int, float)) else os.fsdecode(a) for a in argv)
    if not words:
        raise ValueError("argv is empty, but must begin with the program")
    return words


def _as_codes(codes: int | Iterable[int]) -> frozenset[int]:
    several = isinstance(codes, Iterable) and not isinstance(codes, str)
    listed: Any = codes if several else [codes]
    return frozenset(whole("an exit code", code, least=-(2**31)) for code in listed)


def _as_pairs(env: Mapping[str, str] | Iterable[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
    return tuple((name, str(value)) for name, value in dict(env).items())


@attrs.frozen
class Command(Searcher):
    """Runs a program for each attempt, never through a shell. It needs no problem.

    In `argv`, ``{seed}`` becomes a number from 1 to 2**31 - 2, ``{cutoff}`` the attempt's cutoff
    (``{cutoff:d}`` rounds it up), ``{index}`` its index, and ``{output}`` the path of a file of its
    own. Other braces stay as they are. The run's ``best`` is the winner's :class:`Output`.

    A step is a second, and we stop the program at its cutoff, unless `own_unit` or `steps` is
    given. A budget of seconds holds either way. A program that we stop goes with all its
    descendants, and its exit code then counts for nothing.

    Args:
        argv: The program and its arguments.
        solved: The exit codes that mean success.
        unsolvable: Those that mean it proved there is no solution, which ends the run.
        unknown: Those that mean no answer; by default 0, unless that has another meaning. Any code
            that is not listed raises :class:`CommandError`. Death by signal `n` is the code `-n`.
        loss: Reads the loss from each line of output, on either stream, so that stall rules work.
            It is a regular expression with one group, or a function that gives a number or None.
        target: The loss that counts as solved.
        own_unit: Cutoffs are in the program's own unit, and it keeps to ``{cutoff}`` itself. Each
            attempt is charged its whole cutoff, unless `steps` tells better.
        steps: Reads the steps spent so far, as `loss` reads the loss. It implies `own_unit`.
        grace: The seconds that a program has to finish its output, after SIGTERM and before
            SIGKILL. One whose loss has reached the target has as long again before SIGTERM.
        stdin: A file to give it as its standard input.
        cwd: The folder to run it in.
        env: Variables to add to its environment, in which ``{seed}`` and the rest are filled in.
    """

    argv: tuple[str, ...] = attrs.field(converter=_as_argv)
    solved: frozenset[int] = attrs.field(default=(), converter=_as_codes)
    unsolvable: frozenset[int] = attrs.field(default=(), converter=_as_codes, kw_only=True)
    unknown: frozenset[int] = attrs.field(converter=_as_codes, kw_only=True)
    loss: "Reader | None" = attrs.field(default=None, validator=checked(as_reader), kw_only=True)
    target: float | None = attrs.field(default=None, validator=optional(real), kw_only=True)
    own_unit: bool = attrs.field(default=False, kw_only=True)
    steps: "Reader | None" = attrs.field(default=None, validator=checked(as_reader), kw_only=True)
    grace: float = attrs.field(default=0.5, validator=checked(non_negative), kw_only=True)
    stdin: str | os.PathLike[str] | None = attrs.field(default=None, kw_only=True)
    cwd: str | os.PathLike[str] | None = attrs.field(default=None, kw_only=True)
    env: tuple[tuple[str, str], ...] = attrs.field(default=(), converter=_as_pairs, kw_only=True)

    @unknown.default
    def _zero_if_free(self) -> frozenset[int]:
        return frozenset({0}) - self.solved - self.unsolvable

    def __attrs_post_init__(self) -> None:
        if not (self.solved or self.unsolvable or self.loss):
            raise ValueError(
                "say how to tell success: solved=0 or other exit codes, or loss= to read it from "
                "the output; Command.sat knows the codes of SAT solvers"
            )
        twice = (self.solved & self.unsolvable) | (self.unknown & (self.solved | self.unsolvable))
        if twice:
            raise ValueError(f"exit code {min(twice)} is given two meanings, and may have one")
        if self.target is not None and self.loss is None:
            raise ValueError(f"target={self.target} needs loss=, to read the loss from the output")
        if self.own_unit and self.steps is None and not self._mentions("{cutoff"):
            raise ValueError("own_unit needs {cutoff} in argv, or nothing would stop the program")

    @classmethod
    def sat(cls, argv: Sequence[Any], **settings: Any) -> "Command":
        """A SAT solver: it exits with 10 if satisfiable, 20 if not, and 0 if it cannot tell."""
        return cls(argv, solved=10, unsolvable=20, **settings)

    @property
    def step_is_second(self) -> bool:
        return not self.own_unit and self.steps is None

    def prepare(self, problem: Problem | None) -> Problem:
        target = self.target
        if target is None and problem is not None and self.loss is not None:
            target = super().prepare(problem).target
        if target is None and (self.solved or self.unsolvable):
            target = BY_VERDICT
        return Given(target)

    def attempt(self, problem: Problem, limit: Limit, start: Start) -> Report:
        return _Attempt(self, problem, limit, start).make()

    def _mentions(self, field: str) -> bool:
        return any(field in word for word in (*self.argv, *(value for _, value in self.env)))


class _Attempt:
    """Follows one run of the program, and says when to stop it."""

    def __init__(self, command: Command, problem: Problem, limit: Limit, start: Start) -> None:
        self.command = command
        self.timed = command.step_is_second
        # Stall rules need to know of each gain, and of its step.
        self.live = command.loss is not None and (self.timed or command.steps is not None)
        if self.timed and limit.seconds is not None:
            limit = limit | Limit(limit.seconds)
        self.hard_cutoff = limit.steps or math.inf
        self.cutoff = self.hard_cutoff if self.live else blind_cutoff(limit, not self.timed)
        self.stops_itself = not self.timed and command._mentions("{cutoff")
        self.limit, self.start = limit, start
        self.target = math.nan if problem.target is None else problem.target
        self.tracker = Tracker(problem, Limit(limit.steps, stalls=limit.stalls), start)
        self.loss = math.inf
        self.counted = False
        self.verdict: Outcome | None = None  # why we asked it to stop
        self.lines = (Lines(), Lines())
        self.file = OutputFile() if command._mentions("{output}") else None
        self.argv = [self._filled(word) for word in command.argv]
        self.output: SpooledOutput | None = None
        self.began = perf_counter()
        self.deadline = limit.seconds or math.inf
        start.salvage = lambda: self._report(Outcome.FAILED)

    def _filled(self, word: str) -> str:
        cutoff = _NO_CUTOFF if self.cutoff > 2**63 else plain(self.cutoff)
        values = {
            "seed": self.start.small_seed,
            "cutoff": cutoff
            if cutoff % 1 == 0
            else f"{max(cutoff, 1e-6):f}".rstrip("0").rstrip("."),
            "cutoff:d": math.ceil(cutoff),
            "index": self.start.index,
            "output": self.file and self.file.path,
        }
        return _FIELD.sub(lambda match: str(values[match[1]]), word)

    def make(self) -> Report:
        command = self.command
        added = {name: self._filled(value) for name, value in command.env}
        with open(command.stdin or os.devnull, "rb", buffering=0) as stdin:
            self.process = Process(
                self.argv,
                command.grace,
                listen=command.loss is not None or command.steps is not None,
                stdin=stdin,
                cwd=command.cwd,
                env={**os.environ, **added} if added else None,
            )
            self.output = SpooledOutput.of(self.argv, self.process, self.file)
            try:
                self.process.run(self._follow)
            except OSError as error:
                if self.process.returncode is None:
                    error.add_note(f"Command could not start: {shlex.join(self.argv)}")
                raise
        report = self._report(self._outcome())
        self.start.salvage = lambda: report  # with no cycle left, the spool goes promptly
        return report

    def _follow(self, chunk: Chunk | None) -> float:
        """Take in output, stop the program if it is time, and give the seconds until it will be."""
        tracker, now = self.tracker, perf_counter() - self.began
        if self.timed:
            tracker.steps = now
        if chunk is not None:
            self._read(self.lines[chunk[0]].feed(chunk[1]))
        stop = tracker.stop if self.live else self.cutoff
        if self.loss <= self.target:
            # The lines that hold its answer may be still to come.
            self.deadline = min(self.deadline, now + self.command.grace)
            stop = math.inf
        elif self.verdict is None:
            if tracker.steps >= stop and not (self.stops_itself and stop >= self.cutoff):
                self.verdict = self._censored(stop)
            elif self.limit.until is not None and self.limit.until(self._progress()):
                self.verdict = Outcome.STALLED
        if self.verdict is None and now >= self.deadline:
            self.verdict = Outcome.CUT_OFF
        if self.verdict is not None:
            self.process.stop()
            return math.inf
        return min(self.deadline, stop if self.timed else math.inf) - now

    def _progress(self) -> Progress:
        return Progress(self.start.index, self.tracker.steps, 0, self.loss)

    def _read(self, lines: list[str]) -> None:
        command, tracker = self.command, self.tracker
        for line in lines:
            steps = read_number("steps", command.steps, line)
            if steps is not None:
                self.counted = True
                tracker.steps = max(tracker.steps, plain(non_negative("the steps read", steps)))
            loss = read_number("loss", command.loss, line)
            if loss is not None and loss < self.loss:
                self.loss = loss
                if self.live:
                    tracker.step(loss, steps=0)

    def _censored(self, stop: float) -> Outcome:
        return Outcome.STALLED if stop < self.hard_cutoff else Outcome.CUT_OFF

    def _outcome(self) -> Outcome:
        command, process = self.command, self.process
        if process.signalled:
            return self.verdict or Outcome.CUT_OFF
        for lines in self.lines:
            self._read(lines.feed(b"\n"))
        if process.returncode in command.solved:
            return Outcome.SOLVED
        if process.returncode in command.unsolvable:
            return Outcome.UNSOLVABLE
        if process.returncode not in command.unknown:
            raise self._failure()
        if not command._mentions("{seed}") and not command._mentions("{index}"):
            assert self.output is not None
            self.output.fingerprint = process.read(0, last=2**16) or None
        short = (self.timed or self.counted) and self.tracker.steps < self.cutoff
        return Outcome.ENDED if short else self._censored(self.cutoff)

    def _failure(self) -> CommandError:
        code = self.process.returncode or 0
        how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
        words = self.process.read(1, _QUOTED).strip() or self.process.read(0, _QUOTED).strip()
        error = CommandError(
            f"{shlex.join(self.argv)} {how}; if that is no failure, list {code} as solved, "
            "unsolvable or unknown. "
            + (f"Its output ended:\n{text(words)}" if words else "It wrote nothing.")
        )
        assert self.output is not None
        error.output = self.output()
        return error

    def _report(self, outcome: Outcome) -> Report:
        steps = self.tracker.steps
        if self.timed:
            steps = perf_counter() - self.began
        elif not self.counted and self.cutoff <= 2**63 and outcome is not Outcome.FAILED:
            steps = self.cutoff
        return Report(steps, outcome, self.loss, self.output, 0, self.tracker.report().gains)
