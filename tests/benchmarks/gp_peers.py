"""Other genetic programming systems, set up as like ours as they allow.

Each function returns trees per CPU second and the mean size of a tree, where the peer tells it.
"""

import contextlib
import functools
import math
import operator
import os
import random
import subprocess
import tempfile
import time

import numpy as np

POPULATION = 1024
ECJ_PARAMETERS = {"ant": "app/ant/ant.params", "two-box": "app/twobox/noadf.params"}


def ecj(name, class_path, warm_up=2, runs=8):
    """Whole runs in one JVM, less the time of a JVM that makes only the first few."""

    def seconds(jobs):
        settings = {
            "generations": 100,
            "quit-on-run-complete": "false",
            "jobs": jobs,
            "seed.0": 1,
            "silent": "true",
            "stat.silent": "true",
        }
        # With one core to count, the serial collector is ECJ's cheapest.
        command = ["java", "-XX:+UseSerialGC", "-cp", class_path, "ec.Evolve"]
        command += ["-from", ECJ_PARAMETERS[name]]
        for key, value in settings.items():
            command += ["-p", f"{key}={value}"]
        began = os.times().children_user
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return os.times().children_user - began

    return runs * 100 * POPULATION / (seconds(warm_up + runs) - seconds(warm_up)), None


def operon(problem, generations, max_size, runs=1):
    """With no fitting of coefficients and no scaling. It computes in single precision."""
    import pyoperon
    from pyoperon.sklearn import SymbolicRegressor

    class Unscaled(SymbolicRegressor):
        @staticmethod
        def _init_evaluator(objective, problem, table, uncertainty):
            return pyoperon.Evaluator(problem, table, pyoperon.MAE(), False)

    trees, seconds, sizes = 0, 0.0, []
    for seed in range(runs):
        model = Unscaled(
            allowed_symbols="add,sub,mul,div,variable",
            population_size=POPULATION,
            generations=generations - 1,  # it does not count the first population
            tournament_size=7,
            crossover_probability=0.9,
            mutation_probability=0.0,
            max_length=max_size,
            max_depth=17,
            initialization_max_length=max_size,
            objectives=["mae"],
            epsilon=0.0,
            random_state=seed + 1,
        )
        began = time.process_time()
        model.fit(np.array(problem.inputs), np.array(problem.outputs))
        seconds += time.process_time() - began
        trees += model.stats_["evaluation_count"]
        sizes += [member.Genotype.Length for member in model.individuals_[:POPULATION]]
    return trees / seconds, np.mean(sizes)


def deap(problem, generations):
    from deap import algorithms, base, gp, tools

    class Fitness(base.Fitness):
        weights = (-1.0,)

    class Member(gp.PrimitiveTree):
        def __init__(self, content):
            super().__init__(content)
            self.fitness = Fitness()

    describe = _deap_ant if hasattr(problem, "trail") else _deap_regression
    primitives, loss = describe(gp, problem)
    box = base.Toolbox()
    box.register("evaluate", lambda tree: (loss(gp.compile(tree, primitives)),))
    box.register("select", tools.selTournament, tournsize=7)
    box.register("mate", gp.cxOnePointLeafBiased, termpb=0.1)
    box.decorate("mate", gp.staticLimit(operator.attrgetter("height"), 16))  # it counts edges
    sizes = tools.Statistics(len)
    sizes.register("mean", np.mean)
    random.seed(1)
    began = time.process_time()
    members = [Member(gp.genHalfAndHalf(primitives, 1, 5)) for _ in range(POPULATION)]
    _, log = algorithms.eaSimple(members, box, 0.9, 0, generations - 1, sizes, verbose=False)
    return generations * POPULATION / (time.process_time() - began), np.mean(log.select("mean"))


def _deap_regression(gp, problem):
    primitives = gp.PrimitiveSet("main", problem.inputs.shape[1])
    for function in (operator.add, operator.sub, operator.mul):
        primitives.addPrimitive(function, 2)
    primitives.addPrimitive(lambda a, b: a / b if b else 1.0, 2, name="divide")
    cases = list(zip(problem.inputs.tolist(), problem.outputs.tolist(), strict=True))

    def loss(formula):
        total = sum(abs(formula(*row) - wanted) for row, wanted in cases)
        return total if math.isfinite(total) else math.inf

    return primitives, loss


class _Spent(Exception):
    pass


class _Walker:
    def __init__(self, problem):
        self.problem, self.side = problem, len(problem.trail)
        cells = np.argwhere([[cell == "#" for cell in row] for row in problem.trail])
        self.all_food = frozenset(map(tuple, cells.tolist()))

    def ahead(self):
        return (self.at[0] + self.down) % self.side, (self.at[1] + self.across) % self.side

    def act(self, turn):
        if turn:
            self.down, self.across = turn * self.across, -turn * self.down
        else:
            self.at = self.ahead()
            self.food.discard(self.at)
        self.moves -= 1
        if not self.moves:
            raise _Spent

    def loss(self, program):
        self.food, self.moves = set(self.all_food), self.problem.moves
        self.at, self.down, self.across = (0, 0), 0, 1
        with contextlib.suppress(_Spent):
            while True:
                program()
        return len(self.food)


def _deap_ant(gp, problem):
    ant = _Walker(problem)

    def in_turn(*parts):
        def run():
            for part in parts:
                part()

        return run

    def test(then, otherwise):
        return lambda: then() if ant.ahead() in ant.food else otherwise()

    primitives = gp.PrimitiveSet("main", 0)
    primitives.addPrimitive(test, 2)
    for arity in (2, 3):
        primitives.addPrimitive(in_turn, arity, name=f"progn{arity}")
    for name, turn in (("left", -1), ("move", 0), ("right", 1)):
        primitives.addTerminal(functools.partial(ant.act, turn), name=name)
    return primitives, ant.loss
