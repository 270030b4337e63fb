"""The files that a program's command line names: its script, its binary, its input."""

import functools
import hashlib
import os

from restartlab.adapters import Command
from restartlab.searcher import Searcher

FILE = "the file "


def named_files(searcher: Searcher) -> dict[str, str]:
    """A digest of each that exists, as part of a description."""
    if not isinstance(searcher, Command):
        return {}
    values = (word.partition("=")[2] for word in searcher.argv)
    paths = {word: os.path.join(searcher.cwd or "", word) for word in (*searcher.argv, *values)}
    if searcher.stdin is not None:
        paths[os.fspath(searcher.stdin)] = os.fspath(searcher.stdin)
    found = {}
    for word, path in paths.items():
        try:
            if os.path.isfile(path):
                stat = os.stat(path)
                version = (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
                found[f"{FILE}{word!r}"] = _digest(os.path.abspath(path), version)
        except OSError:  # a program may be runnable, yet not readable
            continue
    return found


@functools.lru_cache(maxsize=4096)
def _digest(path: str, version: object) -> str:
    with open(path, "rb") as file:
        return f"bytes {hashlib.file_digest(file, 'sha256').hexdigest()[:16]}"
