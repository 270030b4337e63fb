"""Telling the user's code from libraries, and finding all that it names."""

import contextlib
import csv
import dis
import functools
import hashlib
import importlib.util
import site
import sys
import sysconfig
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_Parts = list[tuple[str, Any]]

USERS_FUNCTION = "function with code"
_PYTHON = f"Python {sys.version_info.major}.{sys.version_info.minor}"
_READS_GLOBAL = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"}
# These cannot change a search, and attrs writes the hash seed into one.
_IDLE_METHODS = {"__hash__", "__repr__", "__str__", "__annotate__", "__annotate_func__"}


@functools.cache
def _library_folders() -> tuple[Path, ...]:
    paths = sysconfig.get_paths()
    folders = [paths[name] for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    folders += [*site.getsitepackages(), site.getusersitepackages()]
    # Windows lists the whole environment too, which may be the folder of the user's project.
    return tuple({Path(folder).resolve() for folder in folders} - {Path(sys.prefix).resolve()})


@functools.cache
def _installed_from_source() -> frozenset[str]:
    """Packages that came from a folder or a repository, which the user may edit and reinstall."""
    names: set[str] = set()
    for folder in _library_folders():
        for origin in folder.glob("*.dist-info/direct_url.json"):
            with contextlib.suppress(OSError, ValueError):
                if '"dir_info"' in (text := origin.read_text("utf-8")) or '"vcs_info"' in text:
                    if (origin.parent / "INSTALLER").read_text("utf-8").strip() == "conda":
                        continue  # conda builds every package from a folder
                    record = (origin.parent / "RECORD").read_text("utf-8").splitlines()
                    names |= {
                        row[0].split("/")[0].removesuffix(".py") for row in csv.reader(record)
                    }
    return frozenset(names)


@functools.lru_cache(maxsize=1024)
def _in_library(file: str) -> bool:
    return any(map(Path(file).resolve().is_relative_to, _library_folders()))


def is_users(module_name: str | None) -> bool:
    """Whether a module is the user's own: neither Python's, nor ours, nor a released package."""
    top = (module_name or "__main__").partition(".")[0]
    if top == "restartlab" or top in sys.builtin_module_names:
        return False
    # DEAP keeps the classes that it makes to order, with their weights, in a module of its own.
    if top in ("__main__", "__mp_main__") or module_name == "deap.creator":
        return True
    spec = getattr(sys.modules.get(top), "__spec__", None)
    if top not in sys.modules:
        spec = importlib.util.find_spec(top)
    if spec is None:
        return True  # made by exec, or in a notebook
    place = spec.origin or next(iter(spec.submodule_search_locations or ()), None)
    if place in ("frozen", "built-in"):
        return False
    return place is None or not _in_library(place) or top in _installed_from_source()


def _is_users_function(function: types.FunctionType) -> bool:
    # A wrapper takes on the name of what it wraps, so its own globals say whose it is.
    module, file = function.__globals__.get("__name__"), function.__code__.co_filename
    if is_users(module):
        return True
    # A file that was run or loaded by its path may bear the name of some library.
    imported = getattr(sys.modules.get(str(module)), "__dict__", None) is function.__globals__
    return not (imported or file.startswith("<") or _in_library(file))


@functools.lru_cache(maxsize=256)
def is_users_class(kind: Any) -> bool:
    """One that ``exec`` or ``type`` made may name a module of Python's, so its methods tell."""
    methods = (each for each in vars(kind).values() if isinstance(each, types.FunctionType))
    return is_users(kind.__module__) or any(map(_is_users_function, methods))


def open_code(value: Any) -> tuple[str, _Parts] | None:
    """A text for a function, class or module, and the values that it uses. None for all else."""
    if isinstance(value, types.FunctionType):
        return _open_function(value)
    if isinstance(value, type):
        return _open_class(value)
    if isinstance(value, types.ModuleType):
        if not is_users(value.__name__):
            return f"module {value.__name__}", []
        # It is passed about as a value, so any of its names may be read.
        names = sorted(name for name in vars(value) if not name.startswith("__"))
        return "module", [(f".{name}", vars(value)[name]) for name in names]
    if isinstance(value, types.MethodType):
        return "method", [(".__func__", value.__func__), (".__self__", value.__self__)]
    if isinstance(value, property):
        return "property", [(".fget", value.fget)]
    if isinstance(value, functools.cached_property):
        return "property", [(".fget", value.func)]
    if isinstance(value, staticmethod | classmethod):
        return type(value).__name__, [(".__func__", value.__func__)]
    if isinstance(value, functools.partial):
        return "partial", [(f".{n}", getattr(value, n)) for n in ("func", "args", "keywords")]
    if callable(value) and not is_users_class(value.__class__):
        # Numba's kernels and caches wrap a function, and hold only what follows from it.
        wrapped = getattr(value, "__dict__", {}).get("__wrapped__")
        if wrapped is not None:
            return type(value).__name__, [(".__wrapped__", wrapped)]
    return None


def _open_class(kind: type) -> tuple[str, _Parts]:
    if not is_users_class(kind):
        return f"class {kind.__module__.partition('.')[0]}.{kind.__qualname__}", []
    parts: _Parts = [(f".__bases__[{i}]", base) for i, base in enumerate(kind.__bases__)]
    # Numba's jitclass is a subclass of the user's that holds only the compiler's own things.
    members = {} if type(kind).__name__ == "JitClassType" else vars(kind)
    for name, member in sorted(members.items()):
        special = name.startswith("_") and name.endswith("_")
        if special and name == "__attrs_attrs__":
            member = [field.default for field in member]
        elif special and (name in _IDLE_METHODS or not isinstance(member, types.FunctionType)):
            continue
        if name != "_abc_impl" and not isinstance(member, types.MemberDescriptorType):
            parts.append((f".{name}", member))
    return f"class {kind.__name__}", parts


def _open_function(function: types.FunctionType) -> tuple[str, _Parts]:
    code = function.__code__
    used: dict[str, Any] = {}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # not yet assigned
            used[name] = cell.cell_contents
    if not _is_users_function(function):
        package = str(function.__globals__.get("__name__")).partition(".")[0]
        return f"function {package}.{code.co_qualname}", [
            (f".{name}", value) for name, value in used.items()
        ]
    arguments = code.co_varnames[: code.co_argcount]
    used |= zip(reversed(arguments), reversed(function.__defaults__ or ()), strict=False)
    used |= function.__kwdefaults__ or {}
    blocks = list(_blocks(code))
    if not code.co_filename.startswith("<attrs"):
        used |= dict(_globals_read(blocks, function.__globals__))
    attributes = sorted({name for block in blocks for name in block.co_names})
    used |= {name: v for name, v in vars(function).items() if not name.startswith("__")}
    parts = [part for name in sorted(used) for part in _reach(f".{name}", used[name], attributes)]
    listing = ascii([_listing(block) for block in blocks]).encode()
    text = f"{USERS_FUNCTION} {hashlib.sha256(listing).hexdigest()[:16]} ({_PYTHON})"
    # pytest rewrites assertions in the caller, but not in a worker that imports the module anew.
    return f"rewritten {text}" if "@pytest_ar" in attributes else text, parts


def _blocks(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _blocks(constant)


def _listing(code: types.CodeType) -> list[Any]:
    """What a block of code does, without its name, its docstring or its place in a file."""
    steps = [(step.opname, _constant(step.argval)) for step in dis.get_instructions(code)]
    arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    # Python 3.11 gives no value for the names of a call's keywords.
    keywords = [_constant(value) for value in code.co_consts if isinstance(value, tuple)]
    return [arguments, steps, keywords, code.co_exceptiontable]


def _constant(value: Any) -> Any:
    if isinstance(value, frozenset):
        return sorted(ascii(_constant(member)) for member in value)
    if isinstance(value, tuple):
        return tuple(map(_constant, value))
    return "code" if isinstance(value, types.CodeType) else value


def _globals_read(blocks: list[types.CodeType], known: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for block in blocks:
        steps = [s for s in dis.get_instructions(block) if s.opname != "EXTENDED_ARG"]
        for at, step in enumerate(steps):
            if step.opname in _READS_GLOBAL and step.argval in known:
                if not step.argval.startswith("__"):
                    yield step.argval, known[step.argval]
            elif step.opname == "IMPORT_NAME":
                level, names = steps[at - 2].argval, steps[at - 1].argval
                # The function may never reach an import that fails.
                with contextlib.suppress(Exception):
                    if level or is_users(step.argval):
                        label = f"import {'.' * level}{step.argval}"
                        yield label, __import__(step.argval, known, None, names, level)


def _reach(path: str, value: Any, attributes: list[str], within: tuple[Any, ...] = ()) -> _Parts:
    """Of a user's module, only the names that a function mentions count, if it mentions any."""
    if not isinstance(value, types.ModuleType) or not is_users(value.__name__):
        return [(path, value)]
    if value in within:
        return []
    if "getattr" in attributes or vars(value).keys().isdisjoint(attributes):
        return [(path, value)]
    return [
        part
        for name in attributes
        if name in vars(value) and not name.startswith("__")
        for part in _reach(f"{path}.{name}", vars(value)[name], attributes, (*within, value))
    ]
