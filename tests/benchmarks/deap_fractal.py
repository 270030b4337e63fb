"""The published fractal search written with DEAP: a peer for speed, and a check on the kernels.

It shares no code with the library. Like the library, it scores only the children that changed.
"""

import cmath
import math
import random

from deap import base, creator, tools

PRODUCTIONS = ["F", "FF", "F+", "F-", "+F", "-F", "F+F", "F-F", "+", "-", ""]
STEPS = [cmath.rect(1, math.radians(45 * heading)) for heading in range(8)]
# The same steps in four whole coordinates, packed into one number.
EXACT_STEPS = [sign * 4096**axis for sign in (1, -1) for axis in range(4)]

creator.create("CurveLoss", base.Fitness, weights=(-1.0,))
creator.create("CurveGenome", list, fitness=creator.CurveLoss)


def translate(genome):
    word, used = "F", 0
    while used < len(genome):
        first, *pieces = (word if "F" in word else "F").split("F")
        parts = [first]
        for piece in pieces:
            parts += PRODUCTIONS[genome[used % len(genome)] % 11], piece
            used += 1
        word = "".join(parts)
    return word


def loss(genome, goal):
    heading, point, end, segments = 0, 0, 0j, set()
    for symbol in translate(genome):
        if symbol == "F":
            after = point + EXACT_STEPS[heading]
            segments.add((point, after) if point < after else (after, point))
            point, end = after, end + STEPS[heading]
        else:
            heading = (heading + (1 if symbol == "+" else -1)) % 8
    if abs(end) < 1 + 1e-9 or len(segments) < 2:
        return (math.inf,)
    return (round(abs(goal - math.log(len(segments)) / math.log(abs(end))), 12),)


def recombine(first, second):
    cut = random.randint(0, min(len(first), len(second)))
    first[cut:], second[cut:] = second[cut:], first[cut:]


def vary(child, sibling):
    if random.random() < 0.02:
        child[random.randrange(len(child))] = random.randint(0, 10)
    if random.random() < 0.25:
        child[:] = (child + random.choice((child, sibling)))[:256]
    if random.random() < 0.05 and len(child) > 1:
        del child[random.randrange(len(child))]


toolbox = base.Toolbox()
toolbox.register("codon", random.randint, 0, 10)
toolbox.register("genome", tools.initRepeat, creator.CurveGenome, toolbox.codon, 8)
toolbox.register("population", tools.initRepeat, list, toolbox.genome, 64)


def attempt(goal, cutoff, tolerance=0.001):
    """Evolve until solved or cut off. Give the generations and the best loss."""
    population = toolbox.population()
    for genome in population:
        genome.fitness.values = loss(genome, goal)
    for generation in range(1, cutoff + 1):
        population = tools.selBest(population, 64)
        best = population[0].fitness.values[0]
        if best <= tolerance or generation == cutoff:
            break
        parents = random.sample(population[:16], 16)
        children = [toolbox.clone(parent) for parent in parents]
        for first, second in zip(children[::2], children[1::2], strict=True):
            recombine(first, second)
            vary(first, second)
            vary(second, first)
        for i, child in enumerate(children):
            twin = next((p for p in (parents[i], parents[i ^ 1]) if p == child), None)
            child.fitness.values = loss(child, goal) if twin is None else twin.fitness.values
        population[48:] = children
    return generation, best
