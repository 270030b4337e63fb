"""Read a log with a row for each run."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Mapping

import attrs
import numpy as np

from restartlab._numbers import MISSING, looks_numeric, seconds
from restartlab._tables import Table, bare_name, quote, read_table
from restartlab.analysis import status
from restartlab.analysis.estimate import check_amount, counted
from restartlab.analysis.runs import MAX_COST, RunLengths
from restartlab.analysis.status import Marker, Mask
from restartlab.survival import Floats

_COUNTS = (
    "steps", "evaluations", "evals", "iterations", "iters", "generations", "flips", "conflicts",
    "backtracks", "nodes", "epochs", "moves",
)  # fmt: skip
_TIMES = ("time", "runtime", "cputime", "walltime", "elapsed", "duration", "seconds", "secs", "ms")
_COST_NAMES = ("cost", "runlength", *_COUNTS, *_TIMES)
_LOSS_NAMES = frozenset({"loss", "rawy", "fitness", "objective", "best", "value", "f", "fx", "y"})
_UNIT_WORDS = {
    "seconds": ("s", "sec", "secs", "seconds"),
    "milliseconds": ("ms", "msec", "millis", "milliseconds"),
    "microseconds": ("us", "\u03bcs", "microseconds"),
    "minutes": ("min", "mins", "minutes"),
    "hours": ("h", "hours"),
}


def read_runs(
    path: str | os.PathLike[str],
    cost: str | int | None = None,
    solved: Marker | None = None,
    ended: Marker | None = None,
    cutoff: float | None = None,
    *,
    decimal: str | None = None,
) -> RunLengths:
    """Read one number a line, or a table with commas, semicolons, tabs or aligned columns.

    Timeouts never pass as successes. With neither ``solved`` nor ``cutoff``, a file that has a
    status column, or runs piled at its largest cost, is refused with what to pass. Each row that
    cannot be read is an error, and each that is left out a warning, which gives its line.

    Args:
        path: A UTF-8 text file.
        cost: The column of costs: its name in any letter case, or its position from 0. It can be
            left out where only one column could be meant.
        solved: Which runs succeeded. Give a column of flags (``"solved"``), a status word or
            several (``["SAT", "UNSAT"]``), a column with its words (``{"exit": [10, 20]}``), or
            ``True`` if all did. The rest are censored.
        ended: Which runs gave up by themselves, in the same forms.
        cutoff: The limit at which runs were stopped. A cost at or past it, or a word such as
            ``timeout`` in its place, is censored at the cutoff.
        decimal: ``"."`` or ``","``, for a file where ``1,234`` could be read either way.

    Raises:
        ValueError: If the file cannot be read for certain. The message gives the line and cause.
    """
    if cutoff is not None and check_amount("cutoff", cutoff) == 0:
        raise ValueError("cutoff must be over 0")
    keys = [key for m in (solved, ended) if isinstance(m, Mapping) for key in m]
    table = read_table(path, [cost, *keys, *_COST_NAMES, "status", "seed", "run"], decimal)
    notes = []
    if table.suspects:
        notes.append(f"{_lines(table.suspects)}: passed over, as titles above the header")

    column = _choose_cost(table) if cost is None else table.column(cost)
    costs, stopped = _costs(table, column, cutoff)
    _refuse_progress_log(table, column, costs)
    statuses = status.status_columns(table, column)

    gave_up = np.zeros(len(table), dtype=np.bool_)
    if ended is not None and ended is not False:
        source, gave_up = status.resolve(table, "ended", ended)
        if len(status.words_of(table, source)) <= 2 and bare_name(table.names[source]) == "ended":
            statuses = [other for other in statuses if other != source]
    blank = np.zeros_like(gave_up)
    if isinstance(solved, bool):
        success = ~gave_up & solved
    elif solved is not None:
        source, success = status.resolve(table, "solved", solved)
        blank = status.rows_where(table, source, MISSING) & ~success & ~gave_up
        _check_marks(table, source, success, gave_up, blank & ~np.isnan(costs) & ~stopped)
        if ended is None:
            notes += _note_early_stops(table, source, costs, ~success & ~stopped)
    else:
        if cutoff is None:
            _refuse_unmarked_timeouts(table, costs[~stopped & ~gave_up], statuses)
        success = ~gave_up
        for source in statuses:
            notes += _heed_status(table, source, ~stopped & ~np.isnan(costs), success, gave_up)
        if statuses:
            blank = status.rows_where(table, statuses[0], MISSING)

    absent = np.isnan(costs)
    no_result = absent & blank & ~stopped
    if cutoff is not None:  # an unsolved run with no cost was stopped at the cutoff
        costs[absent & ~no_result & ~success & ~gave_up] = cutoff
    _refuse_absent(table, column, np.isnan(costs) & ~no_result)
    if no_result.all():
        raise table.error("no row has a result")
    if no_result.any():
        notes.append(f"{_lines(table.lines[no_result].tolist())}: left out, with no cost or status")

    for note in notes:
        warnings.warn(f"{table.source}, {note}", stacklevel=2)
    keep = ~no_result
    unit = _unit(table, column, costs[keep])
    return RunLengths(
        costs[keep], (success & ~stopped)[keep], (gave_up & ~stopped)[keep], unit=unit
    )


def _choose_cost(table: Table) -> int:
    if len(table.names) == 1:
        return 0
    statuses = status.status_columns(table)
    names = [bare_name(name) for name in table.names]
    numeric = [
        i
        for i, cells in enumerate(table.columns)
        if any(map(looks_numeric, cells[:1000]))
        and names[i] not in status.ID_NAMES
        and (names[i] or not any(names))
    ]
    likely = [
        i for i in numeric if any(known in names[i] for known in _COST_NAMES if known != "ms")
    ]
    likely = [i for i in likely if names[i] not in status.TIMEOUT_NAMES and "limit" not in names[i]]
    choices = likely or [i for i in numeric if i not in statuses]
    split_numbers = table.separator == "," and len(names) == 2 and not any(names)
    if len(choices) == 1 and not (split_numbers and len(numeric) == 2):
        return choices[0]
    hint = "; or, if each line is one number with a decimal comma, pass decimal=','"
    example = f", as in cost={table.label(choices[0])}" if choices else ""
    raise table.error(
        f"say which column holds the cost{example}; {table.describe_columns()}"
        + (hint if split_numbers else "")
    )


def _costs(table: Table, column: int, cutoff: float | None) -> tuple[Floats, Mask]:
    """Each row's cost, NaN where it has none; and the rows that this column shows as stopped."""
    cells = table.columns[column]
    odd = {cell for cell in cells if not cell[:1].isdigit()}
    words = {cell for cell in odd if status.TIMEOUT.match(cell.casefold())}
    bounds = {cell for cell in odd if cell.startswith((">", "\u2265"))}
    stopped = np.zeros(len(cells), dtype=np.bool_)
    plain = table
    if marked := words | bounds:
        stopped[:] = [cell in marked for cell in cells]
        columns = list(table.columns)
        columns[column] = ["" if cell in words else cell.lstrip(">=\u2265 ") for cell in cells]
        plain = attrs.evolve(table, columns=columns)
    costs = plain.numbers(column)
    if cutoff is not None:
        costs[(costs >= cutoff) | (stopped & np.isnan(costs))] = cutoff
        stopped |= costs == cutoff
    if (bad := (costs < 0) | (costs > MAX_COST)).any():
        raise table.cell_error(
            column,
            int(np.argmax(bad)),
            f"is not a cost from 0 to {MAX_COST:g}; if it marks a timeout, write 'timeout' there "
            "and pass cutoff=",
        )
    return costs, stopped


def _refuse_progress_log(table: Table, column: int, costs: Floats) -> None:
    """A log with a row for each improvement would pass for very many short runs."""
    if not any(bare_name(name) in _LOSS_NAMES for name in table.names):
        return
    groupings = [table.blocks] + [
        np.array(table.columns[i]) for name in ("run", "seed", "trial") for i in table.find(name)
    ]
    for group in groupings:
        within = group[1:] == group[:-1]
        rises = np.diff(costs)[within] > 0
        if not within.all() and rises.size >= 8 and rises.mean() > 0.98:
            raise table.error(
                f"column {table.label(column)} rises through each group of rows, so these rows "
                "show runs in progress, not a run each; read the file with "
                "restartlab.adapters.read_traces, then use RunLengths.from_traces"
            )


def _check_marks(table: Table, column: int, success: Mask, gave_up: Mask, blank: Mask) -> None:
    if not success.any() and not status.suggestion(table, column).startswith(("'", '"')):
        raise table.error(
            f"no run is solved by the words given; column {table.label(column)} holds "
            f"{status.tally(table, column)}"
        )
    if (success & gave_up).any():
        raise table.error("this run is both solved and ended", int(np.argmax(success & gave_up)))
    if blank.any():
        raise table.cell_error(
            column, int(np.argmax(blank)), "does not say whether the run was solved; fill it in"
        )


def _note_early_stops(table: Table, column: int, costs: Floats, unsolved: Mask) -> list[str]:
    """A run that stopped early with a word such as ``error`` has more likely ended."""
    early = unsolved & (costs < 0.9 * np.nanmax(costs, initial=0))
    if not early.any() or not (early := early & status.unexplained(table, column)).any():
        return []
    example = quote(table.columns[column][int(np.argmax(early))])
    return [
        f"{_lines(table.lines[early].tolist())}: stopped early with a status such as {example}, "
        "and read as censored; if such runs gave up by themselves, name the words in ended="
    ]


def _refuse_unmarked_timeouts(table: Table, costs: Floats, statuses: list[int]) -> None:
    if statuses:
        column = statuses[0]
        raise table.error(
            f"column {table.label(column)} seems to say how runs stopped: "
            f"{status.tally(table, column)}. Say which were solved, with "
            f"solved={status.suggestion(table, column)}, or solved=True if all were"
        )
    if pile := status.pile_at_top(costs[~np.isnan(costs)]):
        raise table.error(
            f"{pile[0]:,} of {len(table):,} runs pile up at the largest cost, from {pile[1]:g}, "
            "like timeouts. Pass cutoff= the limit at which runs were stopped (a timeout is often "
            "logged as ten times that), or solved=True if all were solved"
        )


def _heed_status(table: Table, column: int, early: Mask, success: Mask, gave_up: Mask) -> list[str]:
    """Given only a cutoff, take the runs that failed before it out of ``success``, and say so."""
    notes = []
    timed_out, failed = status.stated_failures(table, column)
    for rows, kind in ((timed_out, "censored"), (failed, "ended")):
        if (news := rows & success & early).any():
            notes.append(
                f"{_lines(table.lines[news].tolist())}: under the cutoff, but not solved by column "
                f"{table.label(column)}, so read as {kind}; pass solved= to say otherwise"
            )
        if kind == "ended":
            gave_up |= rows & success
        success &= ~rows
    return notes


def _refuse_absent(table: Table, column: int, absent: Mask) -> None:
    if absent.any():
        row = int(np.argmax(absent))
        missing = table.columns[column][row].casefold() in MISSING
        fix = "if the run timed out, write 'timeout' there and pass" if missing else "pass"
        raise table.cell_error(
            column, row, f"is not a cost; {fix} cutoff= the limit at which runs were stopped"
        )


def _unit(table: Table, column: int, costs: Floats) -> str:
    words: list[str] = re.findall(r"[^\W\d_]+", table.names[column].casefold())
    if any(seconds(cell) is not None for cell in table.columns[column][:20]):
        return "seconds"
    for unit, spellings in _UNIT_WORDS.items():
        if words and words[-1] in spellings:
            return unit
    if count := next((word for word in words if word in _COUNTS), None):
        return count
    timed = any(word in _TIMES for word in words) or np.any(costs != np.floor(costs))
    return "time units" if timed else "steps"


def _lines(numbers: list[int]) -> str:
    shown = ", ".join(map(str, numbers[:10]))
    if len(numbers) > 10:
        shown += f" and {counted(len(numbers) - 10, 'other')}"
    return f"line{'s' * (len(numbers) > 1)} {shown}"
