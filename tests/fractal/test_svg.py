import re
import tracemalloc
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest

from restartlab.fractal import LSystem, svg
from tests.fractal import oracle

KOCH = LSystem("F", {"F": "F+F--F+F"}, 60)


def read(picture):
    """The root element, and the segments with y pointing up."""
    root, segments = ElementTree.fromstring(picture), []
    for path in root.findall("{*}path"):
        for stroke in path.get("d").split("M")[1:]:
            moves = np.array(re.findall(r"-?\d+", stroke), dtype=float).reshape(-1, 2)
            points = np.cumsum(moves @ [1, -1j])
            segments += pairwise(points)
    return root, np.array(segments)


@pytest.mark.parametrize(
    "system",
    [
        KOCH,
        LSystem("F", {"F": "F[+F]F[-F[+F]F]F"}, 25.7),
        LSystem("F+F", {"F": "F+f-FF", "f": "ff"}, 33.33333),
    ],
)
def test_the_picture_is_the_turtles_path(system, monkeypatch):
    monkeypatch.setattr(svg, "_SEGMENTS_PER_PATH", 10)
    root, drawn = read(system.svg(3, heading=90, color=["red", "blue"]))
    expected = 1j * np.array(oracle.segments(system.derive(3), system.angle)[0])
    unit = np.ptp(drawn.imag) / np.ptp(expected.imag)
    assert (drawn - drawn[0, 0]) / unit == pytest.approx(expected, abs=0.05)
    _, _, width, height = map(float, root.get("viewBox").split())
    assert 0 < drawn.real.min() < drawn.real.max() < width
    assert -height < drawn.imag.min() < drawn.imag.max() < 0
    assert max(int(root.get("width")), int(root.get("height"))) == 640


def test_a_curve_ends_level_with_its_start():
    _, drawn = read(LSystem("F", {"F": "+FF-F"}, 45).svg(4))
    assert drawn[-1, 1].imag == pytest.approx(drawn[0, 0].imag, abs=1)
    assert drawn[-1, 1].real > drawn[0, 0].real


def test_notebooks_show_systems_and_pictures_inline(tmp_path):
    picture = KOCH.svg(depth=2)
    assert picture._repr_svg_() == picture
    assert len(read(KOCH._repr_svg_())[1]) == 4**7
    assert LSystem("A", {"A": "AB"}, 60)._repr_svg_() is None
    picture.save(tmp_path / "koch.svg")
    assert (tmp_path / "koch.svg").read_text(encoding="utf-8") == picture


def test_users_text_stays_text():
    color = '"><script>'
    root, _ = read(LSystem("F", {"F": "F<b>&\x00F"}, 60).svg(1, color=color))
    assert "F<b>&?F" in root.find("{*}title").text
    assert root.find("{*}path").get("stroke") == color


def test_a_depth_with_nothing_drawn_is_an_empty_picture():
    assert read(LSystem("X", {"X": "F"}, 60).svg(0))[1].size == 0


@pytest.mark.parametrize("option", [{"size": 0}, {"width": -1}, {"color": []}, {"heading": 1e9}])
def test_bad_options_are_named(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must be"):
        KOCH.svg(1, **option)


def test_a_large_picture_takes_little_memory_for_each_segment():
    koch = LSystem("F", {"F": "F+F--F+F"}, 60)
    tracemalloc.start()
    try:
        koch.svg(10)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 70 * 4**10
