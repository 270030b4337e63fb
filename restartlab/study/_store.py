"""The SQLite file that keeps a study's runs, and the settings that made them."""

import contextlib
import itertools
import json
import os
import sqlite3
import struct
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from time import perf_counter
from typing import Any

from restartlab.study._names import CellName, Name, decode, encode
from restartlab.study._recent import Entry, Recent
from restartlab.study._settings import Description, changes, state_in
from restartlab.study._work import GAIN_BYTES, HEAD, STOPS, Rows, Survey

# The settings of each part, by its kind ("study", "problem" or "policy") and its name.
Settings = Mapping[tuple[str, Name], Description]

FORMAT = 1
_APPLICATION_ID = int.from_bytes(b"rlab")
_SCHEMA = (
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
    """CREATE TABLE parts (
        id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, name TEXT NOT NULL,
        settings TEXT NOT NULL, state TEXT NOT NULL DEFAULT '[]', target REAL,
        step_is_second INTEGER, token INTEGER NOT NULL DEFAULT (random() & 0xFFFFFFFF),
        UNIQUE (kind, name))""",
    """CREATE TABLE runs (
        problem INTEGER NOT NULL REFERENCES parts, policy INTEGER NOT NULL REFERENCES parts,
        run INTEGER NOT NULL, seed INTEGER NOT NULL, stopped TEXT NOT NULL, steps NUMERIC NOT NULL,
        evaluations INTEGER NOT NULL, seconds REAL NOT NULL, loss REAL NOT NULL,
        attempts INTEGER NOT NULL, extrapolated INTEGER NOT NULL, trace BLOB NOT NULL,
        PRIMARY KEY (problem, policy, run))""",
)
_COMMIT_EVERY = 1.0
_PATIENCE_MS, _BRIEF_PATIENCE_MS = 30_000, 20
_DIFFERENCES_SHOWN = 8


class StoreError(ValueError):
    """A file cannot serve as this study's store. It is left as it was."""


class StoreWriteError(OSError):
    """The store cannot be written, as when the disk is full. What it holds is intact."""

    _save: Callable[[str | os.PathLike[str]], None]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write every finished run to a store: a new one, or the same once it has room."""
        self._save(path)


class Store:
    """An open store. Nothing is written to it until it admits a study."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path).expanduser().resolve()
        self._ids: dict[tuple[str, Name], int] = {}
        self._admitted: Settings = {}
        self._pending: list[Entry] = []
        self._recent: Recent | None = None
        self._due = perf_counter() + _COMMIT_EVERY
        if self._path.is_dir() or not self._path.parent.is_dir():
            raise StoreError(f"the store must be a file in a folder that exists, not {self._path}")
        with self._reading():
            self._db = sqlite3.connect(
                self._path, timeout=_PATIENCE_MS / 1000, isolation_level=None
            )
        try:
            with self._reading():
                self._db.execute("PRAGMA foreign_keys = ON")
                self._is_new()
        except BaseException:
            self._db.close()
            raise

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except StoreError:
            raise
        except (sqlite3.Error, struct.error, ValueError, TypeError, LookupError) as error:
            raise StoreError(f"{self._path} cannot be read as a store: {error}") from error

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                yield
        except sqlite3.Error as error:
            raise StoreWriteError(
                f"the store {self._path} cannot be written ({error}). The runs in it are safe; "
                "this error's save(path) writes them and any others that have finished to a store"
            ) from error

    def _one(self, query: str, *values: Any) -> Any:
        found = self._db.execute(query, values).fetchall()
        return found[0][0] if found else None

    def _is_new(self) -> bool:
        if not self._one("SELECT count(*) FROM sqlite_master"):
            return True
        if self._one("PRAGMA application_id") != _APPLICATION_ID:
            raise StoreError(f"{self._path} is a database of another program, and no study's store")
        if (version := self._one("PRAGMA user_version")) != FORMAT:
            raise StoreError(
                f"{self._path} has format {version}, and this restartlab reads format {FORMAT}"
            )
        return False

    def _parts(self, kind: str, columns: str) -> list[Any]:
        query = f"SELECT {columns} FROM parts WHERE kind = ? ORDER BY id"
        return [] if self._is_new() else self._db.execute(query, (kind,)).fetchall()

    def _recent_entries(self) -> list[Entry]:
        tokens = self._parts("study", "token")
        return list(Recent(self._path, tokens[0][0]).read()) if tokens else []

    def seed(self) -> int | None:
        with self._reading():
            found = self._parts("study", "settings")
            return int(json.loads(found[0][0])["seed"], 0) if found else None

    def surveys(self) -> dict[Name, Survey]:
        with self._reading():
            found = self._parts("problem", "name, target, step_is_second")
            return {decode(name): Survey(target, bool(timed)) for name, target, timed in found}

    def policies(self) -> dict[Name, bool]:
        """Whether each policy is `NoRestart`."""
        with self._reading():
            found = self._parts("policy", "name, settings")
            return {decode(name): json.loads(it)["policy"] == "NoRestart" for name, it in found}

    def rows(self) -> Iterator[tuple[CellName, Rows]]:
        """Every run. One that was committed just before a kill may come twice."""
        with self._reading():
            if self._is_new():
                return
            recent = self._recent_entries()  # first, as a study under way moves them to the table
            self._db.execute("BEGIN")
            names = {id_: decode(n) for id_, n in self._db.execute("SELECT id, name FROM parts")}
            cursor = self._db.execute("SELECT * FROM runs")
            while found := cursor.fetchmany(256):
                for (problem, policy), same in itertools.groupby(found, lambda row: row[:2]):
                    yield (names[problem], names[policy]), _from_sql(list(same))
            self._db.execute("COMMIT")
            yield from (
                ((names[problem], names[policy]), rows) for (problem, policy), rows in recent
            )

    def check(self, settings: Settings) -> list[int]:
        """Refuse settings that differ from those of any run. Return the parts that are stale."""
        stale: list[int] = []
        differences: list[str] = []
        with self._reading():
            recent = {id_ for ids, _ in self._recent_entries() for id_ in ids}
            for kind in ("study", "problem", "policy"):
                for id_, name, stored, state in self._parts(kind, "id, name, settings, state"):
                    before, now = json.loads(stored), settings.get((kind, decode(name)))
                    if now is None or not (paths := changes(before, now, json.loads(state))):
                        continue
                    if kind == "study":
                        used = recent or self._one("SELECT 1 FROM runs LIMIT 1")
                    else:
                        query = f"SELECT 1 FROM runs WHERE {kind} = ? LIMIT 1"
                        used = id_ in recent or self._one(query, id_)
                    if not used:  # as after a mistake that broke the very first run
                        stale.append(id_)
                        continue
                    whose = "" if kind == "study" else f"{kind} {decode(name)!r}: "
                    differences += (_difference(whose, path, before, now) for path in paths)
        if differences:
            if (more := len(differences) - _DIFFERENCES_SHOWN) > 0:
                differences[_DIFFERENCES_SHOWN:] = [f"and {more:,} more"]
            heading = f"the store {self._path} was made with other settings:"
            advice = "Go back to those settings, or use a new name or a new store for these."
            raise StoreError("\n  ".join([heading, *differences]) + f"\n{advice}")
        return stale

    def admit(self, settings: Settings, surveys: Mapping[Name, Survey]) -> None:
        """Record these settings, so that runs made with them may be added."""
        with self._writing():
            for statement in _SCHEMA if self._is_new() else ():
                self._db.execute(statement)
            self._insert(self._recent_entries())
            for id_ in self.check(settings):  # again, now that no other process can write
                self._db.execute("DELETE FROM parts WHERE id = ?", (id_,))
            for (kind, name), description in settings.items():
                key = (kind, encode(name))
                survey = surveys[name] if kind == "problem" else (None, None)
                find = "SELECT id FROM parts WHERE kind = ? AND name = ?"
                if self._one(find, *key) is None:
                    self._db.execute(
                        "INSERT INTO parts (kind, name, settings, target, step_is_second) "
                        "VALUES (?, ?, ?, ?, ?)",
                        (*key, json.dumps(description), *survey),
                    )
                self._ids[kind, name] = self._one(find, *key)
            token = self._parts("study", "token")[0][0]
        self._admitted = settings
        self._recent = Recent(self._path, token)
        self._recent.clear()

    def add(self, cell: CellName, rows: Rows) -> None:
        assert self._recent is not None
        ids = self._ids["problem", cell[0]], self._ids["policy", cell[1]]
        self._pending.append((ids, rows))
        if not self._recent.append(ids, rows):
            self.commit()
        elif perf_counter() >= self._due:
            self._db.execute(f"PRAGMA busy_timeout = {_BRIEF_PATIENCE_MS}")
            self._commit_unless_busy()
            self._db.execute(f"PRAGMA busy_timeout = {_PATIENCE_MS}")
            self._due = perf_counter() + _COMMIT_EVERY

    def _commit_unless_busy(self) -> None:
        """Somebody who is reading the store must not stop the study. The runs are safe as it is."""
        try:
            self.commit()
        except StoreWriteError as error:
            if getattr(error.__cause__, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY:
                raise

    def commit(self) -> None:
        if self._pending and self._recent is not None:
            with self._writing():
                self._insert(self._pending)
            self._pending.clear()
            self._recent.clear()

    def _insert(self, entries: list[Entry]) -> None:
        query = "INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        self._db.executemany(query, _to_sql(entries))

    def mark_state(self, after: Settings) -> None:
        """What the runs themselves changed, such as a counter or a cache, is no setting."""
        for part, now in after.items():
            if paths := state_in(self._admitted[part], now):
                with self._writing():
                    id_ = self._ids[part]
                    known = json.loads(self._one("SELECT state FROM parts WHERE id = ?", id_))
                    state = json.dumps(sorted({*known, *paths}))
                    self._db.execute("UPDATE parts SET state = ? WHERE id = ?", (state, id_))

    def mark_outputs(self, problem: Name, files: Description) -> None:
        """Note at once which files a program writes to, as a kill may leave no time for it."""
        part = "problem", problem
        self.mark_state({part: self._admitted[part] | files})

    def close(self) -> None:
        if self._recent is not None:
            self._recent.close()
        self._db.close()


def _difference(whose: str, path: str, before: Description, now: Description) -> str:
    was, is_ = before.get(path, "absent"), now.get(path, "absent")
    return f"{whose}{path} was {was}, and is now {is_}"


def _to_sql(entries: list[Entry]) -> Iterator[tuple[Any, ...]]:
    for (problem, policy), (heads, traces) in entries:
        end = 0
        for run, seed, stopped, *numbers, gains in HEAD.iter_unpack(heads):
            begin, end = end, end + GAIN_BYTES * gains
            yield problem, policy, run, seed, STOPS[stopped], *numbers, traces[begin:end]


def _from_sql(found: list[Any]) -> Rows:
    heads = []
    for _, _, run, seed, stopped, *numbers, trace in found:
        gains, rest = divmod(len(trace), GAIN_BYTES)
        if rest or run < 0 or stopped not in STOPS:
            raise ValueError(f"the row of run {run} is damaged")
        heads.append(HEAD.pack(run, seed, STOPS.index(stopped), *numbers, gains))
    return Rows(b"".join(heads), b"".join(row[-1] for row in found))
