"""The paper's figures, from our runs. Its Figures 1 and 3 are diagrams, with no data."""

from matplotlib.figure import Figure

from fractal_paper import published
from restartlab import plots
from restartlab.fractal import LSystem

DPI = 80


def save(plain, folder):
    LSystem("F--F--F", {"F": "F+F--F+F"}, 60).svg(depth=5, size=360).save(folder / "figure-02.svg")
    named = {f"dimension {dimension}": runs for dimension, runs in plain.items()}

    def one(number, plot, *arguments):
        figure = Figure(figsize=(7, 4.2), layout="constrained")
        plot(*arguments, ax=figure.subplots())
        figure.savefig(folder / f"figure-{number:02}.png", dpi=DPI)

    def each_dimension(number, plot):
        figure = Figure(figsize=(9, 7), layout="constrained")
        for ax, (name, runs) in zip(figure.subplots(2, 2).flat, named.items(), strict=True):
            plot(runs, ax=ax).set_title(name)
        figure.savefig(folder / f"figure-{number:02}.png", dpi=DPI)

    one(4, plots.distribution, named)
    each_dimension(5, lambda runs, ax: plots.tail(runs, fraction=0.2, ax=ax))
    one(6, plots.box, named)
    each_dimension(7, plots.running_mean)
    each_dimension(8, plots.histogram)
    for number, (dimension, cutoffs) in enumerate(published.CUTOFFS_DRAWN.items(), start=9):
        one(number, _restarted, dimension, plain[dimension], cutoffs)
    one(13, _cost_by_cutoff, plain[1.3])


def _restarted(dimension, runs, cutoffs, ax):
    plots.distribution(runs, cutoffs, ax=ax).set_title(f"dimension {dimension}")


def _cost_by_cutoff(runs, ax):
    plots.cost_by_cutoff(runs, ax=ax).set_title("dimension 1.3")
    costs = [cost for _, cost in published.FIXED.values()]
    ax.plot(list(published.FIXED), costs, "o", color="C1", label="published")
    ax.legend()
