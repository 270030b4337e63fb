"""Drawing a word as SVG."""

from __future__ import annotations

import math
from collections.abc import Sequence
from html import escape

import numpy as np
from numpy.typing import NDArray

from restartlab._svg import Svg
from restartlab.fractal.compass import Compass
from restartlab.fractal.turtle import Walk

# Points are rounded to a grid, so that the file holds short whole numbers.
_GRID_PER_PICTURE = 8000
_GRID_PER_STEP = 40
# XML parsers refuse very long attributes.
_SEGMENTS_PER_PATH = 50_000


def render(
    walk: Walk,
    compass: Compass,
    *,
    title: str,
    size: int,
    colors: Sequence[str],
    width: float | None,
    heading: float | None,
) -> Svg:
    """See :meth:`LSystem.svg`."""
    steps = compass.steps(walk.headings)
    starts = walk.starts(steps)
    if heading is not None:
        turn = complex(np.exp(1j * math.radians(heading)))
    else:
        end = complex(steps[walk.on_trunk].sum())
        turn = abs(end) / end if abs(end) > 1e-6 else 1
    # The y axis of SVG points down.
    starts, steps = (starts[walk.drawn] * turn).conj(), (steps[walk.drawn] * turn).conj()
    points = np.stack([starts, starts + steps]).view(np.float64).reshape(2, -1, 2)

    low, high = np.zeros(2), np.ones(2)
    if starts.size:
        low = np.array([points[..., axis].min() for axis in (0, 1)])
        high = np.array([points[..., axis].max() for axis in (0, 1)])
    longest = float((high - low).max())
    unit = max(_GRID_PER_STEP, _GRID_PER_PICTURE / longest)
    pixel = unit * longest / size
    stroke = width * pixel if width else min(max(unit / 3, 0.6 * pixel), 2 * pixel)
    margin = 0.02 * unit * longest + stroke
    points -= low
    points *= unit
    grid = np.rint(points + margin).astype(np.int64)
    box = (high - low) * unit + 2 * margin
    shown = np.maximum(1, np.rint(box * size / box.max()))

    paths = [
        f'<path stroke="{escape(color)}" d="{_path(part[:, at : at + _SEGMENTS_PER_PATH])}"/>\n'
        for color, part in zip(colors, np.array_split(grid, len(colors), axis=1), strict=True)
        for at in range(0, part.shape[1], _SEGMENTS_PER_PATH)
    ]
    printable = "".join(c if c.isprintable() else "?" for c in title)
    return Svg(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{shown[0]:.0f}" height="{shown[1]:.0f}" '
        f'viewBox="0 0 {box[0]:.0f} {box[1]:.0f}" fill="none" stroke-width="{stroke:.1f}" '
        f'stroke-linecap="round" stroke-linejoin="round">\n'
        f"<title>{escape(printable)}</title>\n{''.join(paths)}</svg>\n"
    )


def _path(segments: NDArray[np.int64]) -> str:
    """Path data for segments given as ``[starts, ends]``, each a row of x and y."""
    starts, ends = segments
    # Few different moves occur, so each is formatted once.
    moves, which = np.unique((ends - starts) @ [1, 1j], return_inverse=True)
    texts = np.array([f"{m.real:.0f}{m.imag: .0f} " for m in moves], dtype=object)[which]
    lifts = np.flatnonzero(np.append(True, (starts[1:] != ends[:-1]).any(axis=1)))
    jumps = np.array([f"M{x} {y}l" for x, y in starts[lifts].tolist()], dtype=object)
    texts[lifts] = jumps + texts[lifts]
    return "".join(texts.tolist()).replace(" -", "-").rstrip()
