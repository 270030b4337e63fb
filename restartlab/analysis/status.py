"""Which rows of a log were solved: flags, status words, and signs of unmarked timeouts."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from restartlab._numbers import MISSING
from restartlab._tables import Table, bare_name, quote
from restartlab.survival import Floats

Word = str | int | bool
Marker = (
    Word
    | Iterable[Word | Iterable[Word]]
    | Mapping[str, Word | Iterable[Word]]
    | Mapping[int, Word | Iterable[Word]]
)
Mask = NDArray[np.bool_]

_WHOLE = re.compile(r"-?\d{1,3}[.,]\d*0(e[-+]?\d{1,2})?")
_TRUE = frozenset({"1", "true", "t", "yes", "y", "wahr", "vrai", "verdadero"})
_FALSE = frozenset({"0", "false", "f", "no", "n", "falsch", "faux", "falso"})
TIMEOUT = re.compile(
    r"(timed?[ _-]?(out|limit)|t/?o|tle|cutoff|censored"
    r"|dnf|killed|unsolved|indet\w*|\+?inf(inity)?)\b"
)
FAILURE = re.compile(
    r"(error|fail\w*|crash\w*|abort\w*|unknown|memout|oom|out of memory|segfault)\b"
)

SUCCESS_NAMES = frozenset({"solved", "success", "successful", "ok", "found", "converged", "event"})
TIMEOUT_NAMES = frozenset({"timeout", "timedout", "censored", "failed", "unsolved"})
STATUS_NAMES = SUCCESS_NAMES | TIMEOUT_NAMES | {
    "status", "runstatus", "outcome", "result", "state", "verdict", "exit", "exitcode",
    "exitstatus", "returncode", "rc", "ended",
}  # fmt: skip
ID_NAMES = frozenset({"run", "runid", "seed", "id", "index", "trial", "rep", "repetition", "no"})


def word(cell: object) -> str:
    """A status as it is compared: in any case, and with ``1.0`` the same as ``1``."""
    text = unicodedata.normalize("NFKC", str(cell)).strip().casefold()
    return (
        f"{float(text.replace(',', '.')):g}" if _WHOLE.fullmatch(text) else text.removesuffix(".")
    )


def rows_where(table: Table, column: int, words: Iterable[str]) -> Mask:
    """The rows whose cell is one of these words."""
    cells, wanted = table.columns[column], set(words)
    chosen = {cell for cell in set(cells) if word(cell) in wanted}
    return np.fromiter(map(chosen.__contains__, cells), np.bool_, len(cells))


def words_of(table: Table, column: int) -> set[str]:
    """The distinct words of a column, blanks aside."""
    return set(map(word, set(table.columns[column]))) - MISSING


def _repeats(table: Table, column: int) -> bool:
    """Whether a column repeats itself as statuses do, and unlike measurements or names."""
    return len(set(table.columns[column][:2000])) <= 1000


def tally(table: Table, column: int) -> str:
    """The commonest cells of a column, for a message."""
    counts = Counter(filter(None, table.columns[column]))
    shown = ", ".join(f"{quote(cell)} ({n:,})" for cell, n in counts.most_common(8))
    return shown + (", ..." if len(counts) > 8 else "")


def resolve(table: Table, argument: str, marker: Marker) -> tuple[int, Mask]:
    """The column that ``solved=`` or ``ended=`` points at, and the rows that it marks."""
    if isinstance(marker, Mapping):
        if len(marker) != 1:
            raise ValueError(f"{argument}= names one column, not {len(marker)}: {marker!r}")
        ((name, words),) = marker.items()
        column = table.column(name)
        return column, rows_where(table, column, _spellings(words))
    if isinstance(marker, int) or (isinstance(marker, str) and table.find(marker)):
        column = table.column(marker)
        return column, _flags(table, column, argument)

    given = [marker] if isinstance(marker, str) else list(marker)
    if len(given) == 2 and isinstance(given[0], str) and table.find(given[0]):
        column = table.column(given[0])
        if word(given[0]) not in words_of(table, column):
            return column, rows_where(table, column, _spellings(given[1]))
    wanted = set().union(*map(_spellings, given))
    wordy = [i for i in range(len(table.names)) if _repeats(table, i)]
    holding = [i for i in wordy if words_of(table, i) & wanted]
    if len(holding) > 1:
        holding = [i for i in holding if bare_name(table.names[i]) in STATUS_NAMES] or holding
    if len(holding) > 1:
        raise table.error(
            f"{argument}={marker!r} is found in columns {', '.join(map(table.label, holding))}; "
            f"choose one, as in {argument}={{{table.label(holding[0])}: {marker!r}}}"
        )
    if not holding:
        statuses = "".join(
            f"; column {table.label(i)} holds {tally(table, i)}" for i in status_columns(table)[:2]
        )
        raise table.error(
            f"{argument}={marker!r} is neither a column nor a status in this file; "
            f"{table.describe_columns()}{statuses}"
        )
    return holding[0], rows_where(table, holding[0], wanted)


def _spellings(words: Word | Iterable[Word]) -> set[str]:
    if isinstance(words, (bool, np.bool_)):
        return set(_TRUE if words else _FALSE)
    if isinstance(words, str) or not isinstance(words, Iterable):
        return {word(words)}
    return set().union(*map(_spellings, words))


def _flags(table: Table, column: int, argument: str) -> Mask:
    if argument == "solved" and bare_name(table.names[column]) in TIMEOUT_NAMES:
        raise table.error(
            f"column {table.label(column)} marks the runs that were not solved; "
            f"pass solved={{{table.label(column)}: False}}"
        )
    if odd := words_of(table, column) - _TRUE - _FALSE:
        raise table.cell_error(
            column,
            int(np.argmax(rows_where(table, column, odd))),
            f"is not a flag such as 1, 0, true or no; name the words that mean {argument}, as in "
            f"{argument}={suggestion(table, column)}; it holds {tally(table, column)}",
        )
    return rows_where(table, column, _TRUE)


def suggestion(table: Table, column: int) -> str:
    """What to pass as ``solved=`` for this status column, as far as its cells show."""
    label, words = table.label(column), words_of(table, column)
    name = bare_name(table.names[column])
    if words <= _TRUE | _FALSE and not name.startswith(("exit", "return", "rc")):
        return f"{{{label}: False}}" if name in TIMEOUT_NAMES else label
    failed = {w for w in words if TIMEOUT.match(w) or FAILURE.match(w)} | MISSING
    cells = Counter(table.columns[column]).most_common()
    good = [cell for cell, _ in cells if word(cell) not in failed]
    return f"{{{label}: {quote(good[0]) if len(good) == 1 else '[...]'}}}"


def status_columns(table: Table, cost: int | None = None) -> list[int]:
    """The columns that seem to say how a run stopped, by name first and then by content."""
    named, others = [], []
    for column, name in enumerate(map(bare_name, table.names)):
        if column == cost or name in ID_NAMES or not _repeats(table, column):
            continue
        words = words_of(table, column)
        flags = words <= _TRUE | _FALSE
        if name in TIMEOUT_NAMES and not flags and all(w[0].isdigit() for w in words):
            continue  # the time limit itself
        if words and (name in STATUS_NAMES or name.endswith("status")):
            named.append(column)
        elif (flags and words & _TRUE and words & _FALSE) or any(
            TIMEOUT.fullmatch(w) or FAILURE.fullmatch(w) for w in words
        ):
            others.append(column)
    return named + others


def unexplained(table: Table, column: int) -> Mask:
    """The rows whose status is neither a flag nor a word for a timeout."""
    words = words_of(table, column) - _TRUE - _FALSE
    return rows_where(table, column, (w for w in words if not TIMEOUT.match(w)))


def stated_failures(table: Table, column: int) -> tuple[Mask, Mask]:
    """The rows that a status column plainly calls timed out, and those that it calls failed."""
    words, name = words_of(table, column), bare_name(table.names[column])
    stopped = {w for w in words if TIMEOUT.match(w)}
    if words <= _TRUE | _FALSE:
        stopped |= _FALSE if name in SUCCESS_NAMES else _TRUE if name in TIMEOUT_NAMES else set()
    failed = filter(FAILURE.match, words)
    return rows_where(table, column, stopped), rows_where(table, column, failed)


def pile_at_top(cost: Floats) -> tuple[int, float] | None:
    """How many runs pile up at the largest cost, and from where; None if the top thins out."""
    ordered = np.sort(cost)
    if ordered.size < 3 or ordered[-1] < 1e-300:
        return None

    def between(low: float, high: float) -> int:
        return int(np.diff(np.searchsorted(ordered, [low, high], side="right"))[0])

    top = ordered[-1]
    windows = [(top * 0.999, top, 3), (top * 0.98, top, 3)]
    # Timers overshoot, now and then by a lot: then most of the pile lies at its lower edge.
    edges = ordered[ordered > top / 2] * (1 - 1e-9)
    starts = np.searchsorted(ordered, edges)
    piles = np.searchsorted(ordered, edges * 1.02) - starts
    densest = int(np.argmax(piles * (2 * piles >= ordered.size - starts)))
    if ordered[0] < edges[densest] / 2:
        windows.append((edges[densest], edges[densest] * 1.02, 4))

    for low, high, least in windows:
        spans = (4 * (high - low), low / 10)  # the density just below, at two scales
        expected = max(between(low - span, low) * ((high - low) / span) for span in spans)
        under = between(-1, low)
        if under and (nearest := ordered[under - 1]) >= low / 2:  # coarse counts tie anyway
            expected = max(expected, between(np.nextafter(nearest, 0), nearest) - 1)
        if between(low, high) >= least + expected + 4 * math.sqrt(expected):
            return ordered.size - under, float(ordered[under])
    return None
