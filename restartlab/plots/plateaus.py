"""How a population search responds to restarts on a plateau, after Solano's thesis."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from restartlab.plots import _axes
from restartlab.plots._axes import GREY, Series, join
from restartlab.survival import Floats, normal_quantile

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def success_by_plateau(
    lengths: ArrayLike,
    success: Series,
    runs: int | None = None,
    baseline: float | Mapping[Any, float] | None = None,
    *,
    unit: str = "generations",
    ax: Axes | None = None,
) -> Axes:
    """The share of runs solved within the budget, against the plateau length.

    Args:
        lengths: The plateau lengths.
        success: The share solved at each, from 0 to 1; or several such series by name.
        runs: The runs behind each share. If given, a band shows Wilson's 95% interval.
        baseline: The share solved without restarts; for several series, a mapping by their names.
        unit: What a step is.
        ax: Where to draw.
    """
    x, series = _series(lengths, success, "success")
    if any(np.any((shares < 0) | (shares > 1)) for shares in series.values()):
        raise ValueError("success must be a share from 0 to 1, not a count or a percentage")
    if runs is not None and runs < 1:
        raise ValueError(f"runs must be 1 or more, not {runs!r}")
    levels = {} if baseline is None else _axes.named(baseline)
    ax = _axes.axes(ax)
    colours = {}
    for name, shares in series.items():
        (line,) = ax.plot(x, shares, "o-", markersize=4, label=name or "restart on a plateau")
        colours[name] = line.get_color()
        if runs is not None:
            ax.fill_between(x, *_wilson(shares, runs), color=colours[name], alpha=0.2, linewidth=0)
    for name, level in levels.items():
        ax.axhline(level, color=colours.get(name, GREY), linestyle="--", linewidth=1)
    if levels:
        ax.plot([], [], "--", color=colours.get("", GREY), linewidth=1, label="no restarts")
    _axes.percent_axis(ax)
    return _finish(ax, f"plateau length ({unit})", "runs solved within the budget")


def restarts_by_plateau(
    lengths: ArrayLike, restarts: Series, *, unit: str = "generations", ax: Axes | None = None
) -> Axes:
    """The mean number of restarts in a run, against the plateau length.

    Args:
        lengths: The plateau lengths.
        restarts: The mean at each; or several such series by name.
        unit: What a step is.
        ax: Where to draw.
    """
    x, series = _series(lengths, restarts, "restarts")
    ax = _axes.axes(ax)
    for name, means in series.items():
        ax.plot(x, means, "o-", markersize=4, label=name)
    ax.set_ylim(bottom=0)
    return _finish(ax, f"plateau length ({unit})", "mean restarts in a run")


def diversity(
    values: Series,
    restarts: Iterable[float] | Mapping[Any, Iterable[float]] | None = None,
    *,
    measure: str = "share of distinct trees",
    unit: str = "generations",
    ax: Axes | None = None,
) -> Axes:
    """A population's diversity at each step of a run.

    Args:
        values: The diversity at steps 1, 2, ...; or several runs by name, of any lengths.
        restarts: The steps after which the run restarted; for several, a mapping by their names.
        measure: What the values are, for the axis.
        unit: What a step is.
        ax: Where to draw.
    """
    ax = _axes.axes(ax)
    colours = {}
    for name, series in _axes.named(values).items():
        y = np.asarray(series, dtype=np.float64)
        if y.ndim != 1:
            raise ValueError(f"values must hold one number a step, not have shape {y.shape}")
        colours[name] = ax.plot(np.arange(1, y.size + 1), y, label=name)[0].get_color()
    marked = {} if restarts is None else _axes.named(restarts)
    for name, steps in marked.items():
        ax.vlines(
            np.fromiter(steps, np.float64) + 0.5,
            0,
            1,
            transform=ax.get_xaxis_transform(),
            colors=colours.get(name, GREY),
            linestyles=":",
            linewidth=1,
            label="restart" if len(marked) == 1 else join(name, "restart"),
        )
    ax.set_ylim(bottom=0)
    ax.grid(False, axis="x")
    return _finish(ax, f"cost so far ({unit})", f"diversity ({measure})")


def _series(lengths: ArrayLike, values: Series, what: str) -> tuple[Floats, dict[str, Floats]]:
    x = np.asarray(lengths, dtype=np.float64)
    series = {name: np.asarray(y, dtype=np.float64) for name, y in _axes.named(values).items()}
    for y in series.values():
        if x.ndim != 1 or y.shape != x.shape:
            raise ValueError(
                f"{what} needs a value for each of {x.size} lengths, not shape {y.shape}"
            )
    order = np.argsort(x)
    return x[order], {name: y[order] for name, y in series.items()}


def _wilson(shares: Floats, runs: int) -> tuple[Floats, Floats]:
    weight = normal_quantile(0.95) ** 2 / runs
    centre = (shares + weight / 2) / (1 + weight)
    margin = np.sqrt(weight * shares * (1 - shares) + weight**2 / 4) / (1 + weight)
    return centre - margin, centre + margin


def _finish(ax: Axes, xlabel: str, ylabel: str) -> Axes:
    if ax.get_xscale() == "linear":
        ax.locator_params(axis="x", integer=True)
    ax.set(xlabel=_axes.plain(xlabel), ylabel=_axes.plain(ylabel))
    _axes.legend(ax)
    return ax
