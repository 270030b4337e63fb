"""Describing a searcher, a problem or a policy in text that changes when its behaviour may.

A description maps paths, such as ``searcher.function.helper.SCALE``, to short texts. It follows the
user's code to all that the code names, and knows installed libraries by name alone. It holds no
address, line number or hash-seeded order, so another process makes the same one.
"""

import contextlib
import copyreg
import ctypes
import enum
import functools
import hashlib
import io
import itertools
import os
import random
import types
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from restartlab.study import _code
from restartlab.study._inputs import FILE

Description = dict[str, str]
_Parts = Iterable[tuple[str, Any]]

_ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes, range, type(...)})
_LONGEST_TEXT = 100
# Past these, the parts of a value are summed up in one digest.
_MOST_PARTS, _LONGEST_PATH = 64, 200
_NEAR = 2000
# These differ in every process. SciPy's distributions hold one of the global random streams.
_PER_PROCESS = (os.environ, random.seed.__self__, np.random.rand.__self__)  # type: ignore[attr-defined]


def describe(values: Mapping[str, Any]) -> Description:
    texts: dict[str, str] = {}
    digests: dict[str, Any] = {}
    for path, text in _walk(values.items()):
        if path not in texts:
            texts[path] = text if len(text) <= _LONGEST_TEXT else f"{text[:60]}… {_digest(text)}"
        else:
            digests.setdefault(path, hashlib.sha256()).update(ascii(text).encode())
    for path, digest in digests.items():
        texts[path] += f" {digest.hexdigest()[:16]}"
    return texts


def code_used(value: Any) -> Description:
    """The user's functions that lie near a value. It is quick, as it reads no bulk data."""
    found = {}
    with contextlib.suppress(Exception):  # a study without a store must not depend on this
        for path, text in itertools.islice(_walk([("", value)], thorough=False), _NEAR):
            if text.startswith(_code.USERS_FUNCTION):
                found[path] = text
    return found


def changes(before: Description, after: Description, state: Collection[str] = ()) -> list[str]:
    """The outermost paths at which two descriptions differ.

    The paths in `state` do not count, nor do parts that come and go below them, as in a cache.
    """
    found: list[str] = []
    for path in before | after:
        if before.get(path) == after.get(path) or path in state or _is_below(path, found):
            continue
        # A file that comes and goes is a program's output.
        if (path in before and path in after) or not (
            _is_below(path, state) or path.startswith(FILE)
        ):
            found.append(path)
    return found


def state_in(before: Description, after: Description) -> set[str]:
    """What runs have changed, given descriptions from before and after them."""
    altered = {path for path, text in before.items() if after.get(path, text) != text}
    return altered.union(changes(before, after))


def _is_below(path: str, others: Iterable[str]) -> bool:
    return path.startswith(tuple(other + mark for other in others for mark in ".["))


def _digest(data: Any) -> str:
    return hashlib.sha256(ascii(data).encode() if isinstance(data, str) else data).hexdigest()[:16]


def _walk(roots: _Parts, thorough: bool = True) -> Iterator[tuple[str, str]]:
    """Each value's path and text, nearest first. Values that are summed up share a path."""
    seen: dict[int, tuple[str, Any]] = {}  # holding the value keeps its id from being reused
    sharing: Counter[str] = Counter()
    waiting = deque((path, value, False) for path, value in roots)
    while waiting:
        path, value, summed = waiting.popleft()
        if id(value) in seen:
            yield path, f"the same as {seen[id(value)][0]}"
            continue
        text, found = _open(value, thorough)
        parts = list(found)
        yield path, text
        # Whether two equal tuples are one object is up to the compiler.
        if (parts or isinstance(value, np.ndarray)) and not isinstance(value, tuple | frozenset):
            sharing[path] += 1
            seen[id(value)] = f"part {sharing[path]} of {path}" if summed else path, value
        many = len(parts) > _MOST_PARTS and isinstance(value, list | tuple | dict | set | frozenset)
        if summed or many or len(path) > _LONGEST_PATH:
            waiting.extend((path, part, True) for _, part in parts)
        else:
            waiting.extend((path + suffix, part, False) for suffix, part in parts)


def _order(value: Any) -> str:
    """A key that sorts members of a set, and keys of a dict, alike in every process."""
    if type(value) in _ATOMS:
        return _atom(value)
    return " ".join(text for _, text in itertools.islice(_walk([("", value)], thorough=False), 64))


def _atom(value: Any) -> str:
    return hex(value) if type(value) is int and value.bit_length() > 1000 else repr(value)


def _is_bulk(value: Any) -> bool:
    """Whether it is large, or must be sorted by members that may lead back to it."""
    if isinstance(value, np.ndarray):
        return value.size > _MOST_PARTS
    if type(value) in (set, frozenset, dict, types.MappingProxyType):
        return len(value) > _MOST_PARTS or not all(map(_is_flat, value))
    return type(value) in (list, tuple) and len(value) > _MOST_PARTS


def _is_flat(value: Any) -> bool:
    kind = type(value)
    return all(map(_is_flat, value)) if kind in (tuple, frozenset) else kind in _ATOMS


def _is_row(value: Any) -> bool:
    return type(value) in (list, tuple) and _ATOMS.issuperset(map(type, value))


def _open(value: Any, thorough: bool) -> tuple[str, _Parts]:
    """What a value is, and the values that it holds."""
    kind = type(value)
    if kind in _ATOMS:
        return (f"bytes {_digest(value)}" if kind is bytes else _atom(value)), ()
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        return str(value) if value.itemsize > 8 else _atom(value.item()), ()
    if not thorough and _is_bulk(value):
        return kind.__name__, ()
    if kind is np.ndarray or isinstance(value, np.memmap):
        text = f"array {value.dtype} {value.shape}"
        if value.dtype.hasobject:
            return text, [(".flat", value.ravel().tolist())]
        return f"{text} {_digest(np.ascontiguousarray(value).reshape(-1).view(np.uint8))}", ()
    if kind in (list, tuple):
        if _ATOMS.issuperset(map(type, value)):
            return f"{kind.__name__} [{', '.join(map(_atom, value))}]", ()
        if len(value) > _MOST_PARTS and all(map(_is_row, value)):  # such as a formula's clauses
            with contextlib.suppress(ValueError):  # an integer too long to print
                return f"{kind.__name__} of {len(value)} rows {_digest(repr(value))}", ()
        return f"{kind.__name__} of {len(value)}", ((f"[{i}]", v) for i, v in enumerate(value))
    if kind in (set, frozenset):
        if _ATOMS.issuperset(map(type, value)):
            return f"set {{{', '.join(sorted(map(_atom, value)))}}}", ()
        members = sorted(value, key=_order)
        return f"set of {len(value)}", ((f"[{i}]", v) for i, v in enumerate(members))
    if kind in (dict, types.MappingProxyType):
        return _open_dict(value)
    if isinstance(value, os.PathLike):
        return f"path {os.fspath(value)!r}", ()
    if isinstance(value, enum.Enum):
        return f"{kind.__name__}.{value.name}", [(".value", value.value), *_own_class(kind)]
    return _code.open_code(value) or _open_instance(value)


def _open_dict(value: Mapping[Any, Any]) -> tuple[str, _Parts]:
    items = sorted(((_order(key), key, v) for key, v in value.items()), key=lambda item: item[0])
    parts = [(f"[{label}]", v) for label, _, v in items]
    parts += [(f"[key {label}]", key) for label, key, _ in items if type(key) not in _ATOMS]
    return f"dict {{{', '.join(label for label, _, _ in items)}}}", parts


def _own_class(kind: type) -> list[tuple[str, Any]]:
    return [(".__class__", kind)] if _code.is_users_class(kind) else []


def _open_instance(value: Any) -> tuple[str, _Parts]:
    kind = type(value)
    text, parts = kind.__qualname__, _own_class(kind)
    if attrs.has(kind):
        # What our classes derive in private may change with a release, and a store must outlive it.
        ours = kind.__module__.startswith("restartlab.")
        fields = {
            field.name: getattr(value, field.name, None)
            for field in attrs.fields(kind)
            if field.init or not (ours and field.name.startswith("_"))
        }
        return text, parts + _attributes(kind, getattr(value, "__dict__", {}) | fields)
    if isinstance(value, ctypes.CDLL):
        return f"library {value._name}", parts
    if isinstance(value, io.IOBase) or any(value is each for each in _PER_PROCESS):
        return text, parts
    try:
        return text, parts + _state(value)
    except Exception:  # what pickle cannot see into, such as a lock, is known by its type
        return text, parts + _attributes(kind, getattr(value, "__dict__", {}))


def _state(value: Any) -> list[tuple[str, Any]]:
    """The parts of an object as pickle sees them."""
    reducer = copyreg.dispatch_table.get(type(value))
    reduced: Any = value.__reduce_ex__(4) if reducer is None else reducer(value)
    if isinstance(reduced, str):
        return [(".__name__", reduced)]
    padded: list[Any] = [*reduced, None, None, None]
    _, arguments, state, items, pairs = padded[:5]
    parts: list[tuple[str, Any]] = []
    if arguments := tuple(each for each in arguments if each is not type(value)):
        parts.append((".arguments", arguments))
    if type(state) is tuple and len(state) == 2 and type(state[1]) is dict:  # it has slots
        with contextlib.suppress(TypeError):
            state = (state[0] or {}) | state[1]
    if type(state) is dict and all(type(name) is str for name in state):
        parts += _attributes(type(value), state)
    elif state is not None:
        parts.append((".state", state))
    if items is not None:
        parts.append((".items", list(items)))
    if pairs is not None:
        parts.append((".items", dict(pairs)))
    return parts


def _attributes(kind: type, state: Mapping[str, Any]) -> list[tuple[str, Any]]:
    return [
        (f".{name}", state[name])
        for name in sorted(state)
        if not isinstance(getattr(kind, name, None), functools.cached_property)
    ]
