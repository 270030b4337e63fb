"""Slow, plain answers to hold the library against. They share no code with it."""

import cmath
import math

import numpy as np


def segments(word, angle, draw="F", move="f"):
    """The start and end of each drawn segment, and where the turtle ends."""
    point, heading, saved, drawn = 0j, 0, [], []
    for symbol in word:
        if symbol in draw + move:
            after = point + cmath.rect(1, math.radians(angle * heading))
            if symbol in draw:
                drawn.append((point, after))
            point = after
        elif symbol in "+-":
            heading += 1 if symbol == "+" else -1
        elif symbol in "([":
            saved.append((point, heading))
        elif symbol in ")]":
            point, heading = saved.pop()
    return drawn, point


def rounded(point):
    return round(point.real + 0.1234567891, 6), round(point.imag + 0.1234567891, 6)


def deep_dimension(word, angle, most=300_000):
    """log(N(k) / N(k - 1)) / log d for the rule F -> word, as deep as `most` segments allow."""
    drawn, span = segments(word, angle)
    origins, ends = np.array(drawn).T
    starts, steps, counts = np.array([0j]), np.array([1 + 0j]), [1]
    while counts[-1] * len(drawn) <= most:
        starts = (starts[:, None] * span + steps[:, None] * origins).ravel()
        steps = (steps[:, None] * (ends - origins)).ravel()
        # One point inside a segment, off its middle, tells it from every other.
        marks = np.round(starts + steps * 0.3183098862 + (0.1234567891 + 0.2345678912j), 5)
        _, first = np.unique(marks, return_index=True)
        starts, steps = starts[first], steps[first]
        counts.append(len(first))
    return min(2, math.log(counts[-1] / counts[-2]) / math.log(abs(span)))
