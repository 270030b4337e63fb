from restartlab.fractal.checks import chance, whole_between
from restartlab.fractal.svg import Svg

__all__ = ["Svg", "chance", "whole_between"]
