"""Checks of numbers that have two bounds."""

from typing import Any

from restartlab._checks import real, whole


def whole_between(name: str, value: Any, least: int, most: int) -> int:
    number = whole(name, value, least)
    if number > most:
        raise ValueError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")
    return number


def between(name: str, value: Any, least: float, most: float, unit: str = "") -> float:
    allowed = f"a number from {least:g} to {most:g} {unit}".rstrip()
    if not least <= real(name, value, allowed) <= most:
        raise ValueError(f"{name} must be {allowed}, not {value!r}")
    return float(value)


def degrees(name: str, value: Any) -> float:
    return between(name, value, -360, 360, "degrees")


def chance(name: str, value: Any) -> float:
    return between(name, value, 0, 1)
