"""Exact maximization of a sum of tables, by eliminating one variable at a time."""

import heapq
import math
from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np

from bandshare_channel.arrays import Floats

Table = tuple[Sequence[int], Floats]
"""Variables, and an array with an axis for each."""


def min_fill_order(
    scopes: Iterable[Sequence[int]], choices: Sequence[int], largest_table: float
) -> tuple[list[int], int] | None:
    """An order of elimination and the cells that it fills, or None if it would need too large a table.

    Variable v has `choices[v]` values, at least 2. The next to go is the one that joins the fewest new pairs.
    """
    near: list[set[int]] = [set() for _ in choices]
    for scope in scopes:
        for variable in scope:
            near[variable].update(scope)
    for variable, others in enumerate(near):
        others.discard(variable)
    widest = math.log(largest_table, min(choices))

    def score(variable: int) -> tuple[float, int, int]:
        others = near[variable]
        width = len(others)
        if width > widest:
            return math.inf, width, variable
        return width * (width - 1) - sum([len(others & near[other]) for other in others]), width, variable

    scores: list[tuple[float, int, int] | None] = [score(variable) for variable in range(len(near))]
    queue, order, cells = sorted(entry for entry in scores if entry), [], 0
    while queue:
        fill, _, variable = entry = heapq.heappop(queue)
        if scores[variable] is not entry:
            continue
        others = near[variable]
        table = choices[variable] * math.prod([choices[other] for other in others])
        if table > largest_table:
            return None
        cells, scores[variable], touched = cells + table, None, set(others)
        order.append(variable)
        for other in others:
            near[other].remove(variable)
        for one, other in combinations(others, 2) if fill else ():
            if other not in near[one]:
                touched |= near[one] & near[other]
                near[one].add(other)
                near[other].add(one)
        for other in touched:
            scores[other] = entry = score(other)
            heapq.heappush(queue, entry)
    return order, cells


def maximize(tables: Iterable[Table], choices: Sequence[int], order: Sequence[int]) -> list[int]:
    """The value of each variable at which the sum of the tables is greatest."""
    step_of = {variable: step for step, variable in enumerate(order)}
    sizes = [choices[variable] for variable in order]
    buckets: list[list[Table]] = [[] for _ in order]
    for scope, table in tables:
        steps = [step_of[variable] for variable in scope]
        axes = sorted(range(len(steps)), key=steps.__getitem__)
        buckets[steps[axes[0]]].append((sorted(steps), table.transpose(axes)))

    for bucket in buckets:
        bucket.sort(key=lambda table: len(table[0]))  # the sum stays small for as long as it can
        steps = sorted({step for scope, _ in bucket for step in scope})
        first, *rest = (table.reshape([sizes[s] if s in scope else 1 for s in steps]) for scope, table in bucket)
        if len(steps) > 1:
            buckets[steps[1]].append((steps[1:], np.maximum.reduce(sum(rest, first))))

    values = [0] * len(order)
    for step in reversed(range(len(order))):
        first, *rest = (table[:, *[values[s] for s in scope[1:]]] for scope, table in buckets[step])
        values[step] = int(sum(rest, first).argmax())
    return [values[step_of[variable]] for variable in range(len(order))]
