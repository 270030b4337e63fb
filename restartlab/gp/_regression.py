"""Scoring formulas on a table.

With few rows, each node keeps its values, and a child takes work only on its new nodes. With many,
that would not fit in the processor's caches: the whole generation is then compiled into one
program, in which each distinct subtree stands once, and that runs on a block of rows at a time.

A scorer's `columns` hold the outputs, then the values of each leaf symbol.
"""

import math

import numpy as np

from restartlab.gp._forest import Forest, Notes
from restartlab.gp._nodes import (
    CHILDREN,
    SYMBOL,
    Floats,
    Marks,
    Words,
    find_place,
    inlined,
    kernel,
    table_size,
)

_ADD, _SUBTRACT, _MULTIPLY, _DIVIDE, _SCORE = range(5)
_BLOCK = 128
_WORK_A_CALL = 30_000_000


@inlined
def _apply(values: Floats, operation: int, into: int, a: int, b: int) -> None:
    result, first, second = values[into], values[a], values[b]
    if operation == _ADD:
        for i in range(len(result)):
            result[i] = first[i] + second[i]
    elif operation == _SUBTRACT:
        for i in range(len(result)):
            result[i] = first[i] - second[i]
    elif operation == _MULTIPLY:
        for i in range(len(result)):
            result[i] = first[i] * second[i]
    else:
        for i in range(len(result)):
            result[i] = first[i] / second[i] if second[i] != 0 else 1.0


@inlined
def _error(values: Floats, row: int, used: int) -> float:
    """Σ |values[row] − outputs| over the first `used`; the outputs have the absent node's row."""
    found, wanted = values[row], values[0]
    a = b = c = d = 0.0  # four sums, since one would wait on each addition
    for quad in range(used >> 2):
        i = quad << 2
        a += abs(found[i] - wanted[i])
        b += abs(found[i + 1] - wanted[i + 1])
        c += abs(found[i + 2] - wanted[i + 2])
        d += abs(found[i + 3] - wanted[i + 3])
    for i in range(used & ~3, used):
        a += abs(found[i] - wanted[i])
    return (a + b) + (c + d)


@kernel
def _score_few(
    nodes: Words, fixed: int, begin: int, end: int, values: Floats, roots: Words, losses: Floats
) -> None:
    for node in range(max(begin, fixed), end):
        operation = int(nodes[node, SYMBOL]) - (fixed - 1)
        _apply(values, operation, node, nodes[node, CHILDREN], nodes[node, CHILDREN + 1])
    for i in range(len(roots)):
        error = _error(values, roots[i], values.shape[1])
        losses[i] = error if error < math.inf else math.inf


# The columns of the planner's scratch table, which has a row for each node.
_TWIN, _USES, _REGISTER, _TREE = range(4)


@kernel
def _plan(
    nodes: Words,
    fixed: int,
    marks: Marks,
    roots: Words,
    seen: Marks,
    firsts: Words,
    plan: Marks,
    free: Words,
    program: Words,
) -> tuple[int, int]:
    """Write the program that scores `roots`, which differ. Return its length and its registers.

    `seen` and `plan` come zeroed. An instruction is (operation, result, operand, operand).
    """
    for i in range(len(roots)):
        plan[roots[i], _USES] = 1
    for node in range(len(marks) - 1, fixed - 1, -1):
        if plan[node, _USES]:
            plan[nodes[node, CHILDREN], _USES] = plan[nodes[node, CHILDREN + 1], _USES] = 1
    # The first of equal subtrees stands for them all. Count how often each such twin is read.
    for node in range(1, len(marks)):
        if plan[node, _USES]:
            plan[node, _USES] = 0
            place = find_place(seen, int(marks[node]))
            if seen[place] == 0:
                seen[place], firsts[place] = marks[node], node
                for column in range(CHILDREN, CHILDREN + 2):
                    plan[plan[nodes[node, column], _TWIN], _USES] += 1
            plan[node, _TWIN] = firsts[place]
    for i in range(len(roots)):
        plan[plan[roots[i], _TWIN], _TREE] = i + 1

    length, registers, spare = 0, fixed, 0
    for node in range(1, len(marks)):
        if plan[node, _TWIN] != node:
            continue
        register = node
        if node >= fixed:
            # Taken before the operands are freed: a loop is vectorised only if they differ.
            if spare:
                spare -= 1
                register = int(free[spare])
            else:
                register = registers
                registers += 1
            program[length, 0], program[length, 1] = int(nodes[node, SYMBOL]) - fixed + 1, register
            for side in range(2):
                operand = plan[nodes[node, CHILDREN + side], _TWIN]
                program[length, 2 + side] = plan[operand, _REGISTER]
                plan[operand, _USES] -= 1
                if operand >= fixed and plan[operand, _USES] == 0:
                    free[spare] = plan[operand, _REGISTER]
                    spare += 1
            length += 1
        plan[node, _REGISTER] = register
        if plan[node, _TREE]:
            program[length, 0], program[length, 1] = _SCORE, plan[node, _TREE] - 1
            program[length, 2] = register
            length += 1
            if node >= fixed and plan[node, _USES] == 0:
                free[spare] = register
                spare += 1
    return length, registers


@kernel
def _run(
    program: Words, columns: Floats, begin: int, end: int, values: Floats, errors: Floats
) -> None:
    """Add each tree's errors on the rows from `begin` to `end`."""
    for first in range(begin, end, values.shape[1]):
        used = min(values.shape[1], end - first)
        for column in range(len(columns)):
            block, source = values[column], columns[column, first:]
            for i in range(used):
                block[i] = source[i]
        for at in range(len(program)):
            operation, into, a = program[at, 0], program[at, 1], program[at, 2]
            if operation == _SCORE:
                errors[into] += _error(values, a, used)
            else:
                _apply(values, operation, into, a, program[at, 3])


class FewRowsScorer:
    def __init__(self, forest: Forest, columns: Floats) -> None:
        self._forest = forest
        self._columns = columns
        self._values = Notes(columns.shape[1], np.float64)

    def losses(self) -> Floats:
        forest = self._forest
        begin, values = self._values.catch_up(forest), self._values.rows
        if begin == 0:
            values[: forest.fixed] = self._columns
        losses = np.empty(len(forest.roots))
        with np.errstate(all="ignore"):
            _score_few(
                forest.nodes, forest.fixed, begin, forest.count, values, forest.roots, losses
            )
        return losses


class ManyRowsScorer:
    def __init__(self, forest: Forest, columns: Floats) -> None:
        self._forest = forest
        self._columns = columns
        self._last_marks = np.array([-1])
        self._last_losses = np.zeros(1)

    def losses(self) -> Floats:
        forest = self._forest
        marks = forest.marks()
        distinct, members, kinds = np.unique(
            marks[forest.roots], return_index=True, return_inverse=True
        )
        places = self._last_marks.searchsorted(distinct) % len(self._last_marks)
        losses, new = self._last_losses[places], self._last_marks[places] != distinct
        losses[new] = self._errors(marks, forest.roots[members[new]])
        self._last_marks, self._last_losses = distinct, losses
        return losses[kinds]

    def _errors(self, marks: Marks, roots: Words) -> Floats:
        forest, rows = self._forest, self._columns.shape[1]
        places = table_size(forest.count)
        program = np.empty((forest.count + len(roots), 4), np.uint32)
        scratch = (
            np.zeros(places, np.int64),
            np.empty(places, np.uint32),
            np.zeros((forest.count, 4), np.int64),
            np.empty(forest.count, np.uint32),
        )
        length, registers = _plan(forest.nodes, forest.fixed, marks, roots, *scratch, program)
        blocks = -(-rows // _BLOCK)
        width = -(-rows // (8 * blocks)) * 8  # even blocks, of whole cache lines
        values = _aligned(registers, width)
        values[: forest.fixed] = 1.0  # what a short last block leaves unused
        errors = np.zeros(len(roots))
        stride = width * max(1, _WORK_A_CALL // (width * (length + forest.fixed)))
        with np.errstate(all="ignore"):
            for begin in range(0, rows, stride):
                end = min(rows, begin + stride)
                _run(program[:length], self._columns, begin, end, values, errors)
        return np.where(errors < math.inf, errors, math.inf)


def _aligned(rows: int, width: int) -> Floats:
    """An empty table whose rows begin on cache lines."""
    memory = np.empty(rows * width + 8)
    skip = -memory.ctypes.data % 64 // 8
    return memory[skip : skip + rows * width].reshape(rows, width)
