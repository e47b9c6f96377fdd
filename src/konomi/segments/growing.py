"""Growing a tree, and choosing its size by cross-validation."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from konomi.core.arrays import Bools, Floats, Ints
from konomi.core.parallel import apart, each, heed_stop
from konomi.core.tags import stored
from konomi.data.predictors import Sample
from konomi.segments import splits

FOLDS, CLEARLY, MOST_NODES = 10, 1.645, 4000


@stored("split")
@dataclass(frozen=True)
class Split:
    """Left is at or under the threshold, or among the flagged levels.

    The last flag is for no answer.
    """

    variable: int
    merit: float
    threshold: float
    left: tuple[bool, ...]

    def sends_left(self, values: Floats) -> Bools:
        if len(self.left) == 1:
            return np.asarray(np.where(np.isnan(values), self.left[0], values <= self.threshold))
        return np.array(self.left)[np.nan_to_num(values, nan=-1).astype(np.intp)]


@dataclass
class Node:
    parent: int
    sums: Floats  # of each class or of the target; the weight; the count
    risk: float  # the squared error of its own mean
    candidates: list[Split]  # the best first
    child: int = 0  # the left one, which the right one follows
    gain: float = 0.0
    worth: float = (
        0.0  # the gain as a share of all error: squared or, if that is more, misclassified
    )

    @property
    def mean(self) -> Floats:
        return np.asarray(self.sums[:-2] / self.sums[-2])


def leaves_of(routes: list[tuple[int, Split | None]], columns: list[Floats], rows: Ints) -> Ints:
    """The node at which each row ends. `routes` has each node's left child and split."""
    found, waiting = np.zeros(len(rows), np.intp), [(0, np.arange(len(rows)))]
    while waiting:
        at, own = waiting.pop()
        child, split = routes[at]
        if split is None:
            found[own] = at
        else:
            left = split.sends_left(columns[split.variable][rows[own]])
            waiting += [(child, own[left]), (child + 1, own[~left])]
    return found


def routes_of(nodes: list[Node]) -> list[tuple[int, Split | None]]:
    return [(node.child, node.candidates[0] if node.child else None) for node in nodes]


class Limits(NamedTuple):
    depth: int
    fewest: int
    complexity: float  # the share of the whole squared error that a split must remove


@dataclass(frozen=True, eq=False)
class Grower:
    sample: Sample
    classes: Ints | None
    limits: Limits

    @cached_property
    def columns(self) -> list[Floats]:
        return [own.values for own in self.sample.variables]

    @cached_property
    def _target(self) -> tuple[Ints, Floats, int]:
        """Each row's sum and amount, and the number of sums."""
        if self.classes is not None:
            return (
                self.classes.astype(np.int8),
                np.ones(len(self.classes)),
                int(self.classes.max()) + 1,
            )
        values = self.sample.targets[0].values
        return np.zeros(len(values), np.int8), values - self.centre, 1

    @cached_property
    def centre(self) -> float:
        return 0.0 if self.classes is not None else float(self.sample.targets[0].values.mean())

    @cached_property
    def _prepared(self) -> list[tuple[Ints, Floats | None]]:
        def prepared(at: int) -> tuple[Ints, Floats | None]:
            own = self.sample.variables[at]
            if own.levels:
                return (own.codes % (len(own.levels) + 1)).astype(np.int16), None
            order = np.argsort(
                own.values, kind="stable" if len(set(own.values[:200])) < 100 else None
            ).astype(np.int32)
            return order, own.values[order]

        return each(prepared, range(len(self.columns)))

    def _best_splits(self, node: Ints, nodes: list[Node]) -> list[list[Split]]:
        (kind, value, size), weights, sums = (
            self._target,
            self.sample.weights,
            np.array([own.sums for own in nodes]),
        )
        spreads = [
            own.mean if self.classes is not None else [own.risk / own.sums[-2]] for own in nodes
        ]
        scale, amount = 1 / np.where(np.array(spreads) > 0, spreads, np.inf), weights * value
        amount, weights = (
            amount[: 1 if np.ptp(amount) == 0 else None],
            weights[: 1 if np.ptp(weights) == 0 else None],
        )
        found: list[list[Split]] = [[] for _ in nodes]
        for at, (codes, values) in enumerate(self._prepared):
            heed_stop()
            if values is None:
                tallies = splits.tallied(
                    codes,
                    len(self.sample.variables[at].levels) + 1,
                    node,
                    kind,
                    amount,
                    weights,
                    len(nodes),
                    size,
                )
                merits, flags = splits.on_categories(tallies, sums, scale, self.limits.fewest)
                cuts: Floats = np.zeros(len(nodes))
            else:
                merits, cuts, sides = splits.on_numbers(
                    codes, values, node, kind, amount, weights, sums, scale, self.limits.fewest
                )
                flags = sides[:, None] > 0
            for n in np.flatnonzero(merits > 1e-12):
                found[n].append(
                    Split(at, float(merits[n]), float(cuts[n]), tuple(flags[n].tolist()))
                )
        return [sorted(own, key=lambda split: -round(split.merit, 10)) for own in found]

    def _node(self, parent: int, rows: Ints) -> Node:
        kind, value, size = self._target
        weights, values = self.sample.weights[rows], value[rows]
        sums = np.append(
            np.bincount(kind[rows], weights * values, size), [weights.sum(), len(rows)]
        )
        return Node(
            parent, sums, max(weights @ values**2 - sums[:-2] @ sums[:-2] / sums[-2], 0), []
        )

    def grown(self, rows: Ints) -> list[Node]:
        """A level at a time. A branch may take one weak step, since the next may pay for it."""
        nodes, level = [self._node(-1, rows)], {0: rows}
        least = max(self.limits.complexity, 1e-12) * nodes[0].risk
        for _ in range(self.limits.depth):
            level = {
                at: own
                for at, own in level.items()
                if nodes[at].risk > least and len(own) >= 2 * self.limits.fewest
            }
            if not level or len(nodes) > MOST_NODES:
                break
            place, following = np.full(len(self.sample), -1, np.int16), dict[int, Ints]()
            for number, own in enumerate(level.values()):
                place[own] = number
            for (at, own), found in zip(
                level.items(), self._best_splits(place, [nodes[at] for at in level]), strict=True
            ):
                if node := nodes[at] if found else None:
                    left = found[0].sends_left(self.columns[found[0].variable][own])
                    children = [self._node(at, own[side]) for side in (left, ~left)]
                    node.candidates, gain = found, node.risk - children[0].risk - children[1].risk
                    worth = max(
                        gain / nodes[0].risk,
                        (self._misses(node) - sum(map(self._misses, children)))
                        / (self._misses(nodes[0]) or 1),
                    )
                    if not at or max(worth, nodes[node.parent].worth) >= self.limits.complexity:
                        node.child, node.gain, node.worth = len(nodes), gain, worth
                        following |= {len(nodes): own[left], len(nodes) + 1: own[~left]}
                        nodes += children
            level = following
        return pruned(nodes, self.limits.complexity, by_worth=True)

    def _misses(self, node: Node) -> float:
        return 0.0 if self.classes is None else float(node.sums[-2] - node.sums[:-2].max())

    def cross_validated(
        self, seed: int, is_clear: Callable[[Node], bool]
    ) -> tuple[list[Node], pd.DataFrame]:
        """The smallest tree within one standard error of the best, if it clearly beats no tree.

        That misses a single modest split, which is kept if `is_clear` says so of the root.
        """
        (kind, value, _), weights, every = (
            self._target,
            self.sample.weights,
            np.arange(len(self.sample)),
        )
        folds = self.sample.folds(FOLDS, seed)
        assert self._prepared and self.columns
        whole, *others = apart(
            self.grown, [every, *(every[folds != fold] for fold in range(folds.max() + 1))]
        )
        steps = np.unique([own for own in _strengths(whole) if own > 0])[::-1]
        floors = np.append(steps, 1e-12)
        cuts = np.append(np.inf, np.sqrt(floors[1:] * floors[:-1]))
        reached = [
            leaves_of(routes_of(own), self.columns, every[folds == fold])
            for fold, own in enumerate(others)
        ]
        strengths, means = (
            [_strengths(own) for own in others],
            [np.array([n.mean for n in own]) for own in others],
        )
        held = [every[folds == fold] for fold in range(len(others))]
        unit = every if self.sample.people is None else self.sample.people

        def losses(cut: float) -> Floats:
            found = np.empty(len(every))
            for own, rows, leaves, strength, mean in zip(
                others, held, reached, strengths, means, strict=True
            ):
                end = _standing_in(own, strength, cut)[leaves]
                found[rows] = (
                    value[rows] ** 2
                    - 2 * value[rows] * mean[end, kind[rows]]
                    + (mean**2).sum(axis=1)[end]
                )
            return np.bincount(unit, found * weights) / whole[0].risk

        none = losses(np.inf)
        errors, spreads, doubts = np.transpose(
            [
                (own.sum(), own.std() * len(own) ** 0.5, (own - none).std() * len(own) ** 0.5)
                for own in map(losses, cuts)
            ]
        )
        best = int(errors.argmin())
        clear = errors[0] - errors > CLEARLY * doubts
        near = clear & (errors <= errors[best] + min(spreads[best], doubts[best]))
        chosen = int(near.argmax()) if near.any() else 0
        if not chosen and len(cuts) > 1 and is_clear(whole[0]):
            chosen = 1
        sizes = 1 + (_strengths(whole) > cuts[:, None]).sum(axis=1)
        table = pd.DataFrame(
            {
                "leaves": sizes,
                "cv_error": errors,
                "std_error": spreads,
                "recommended": np.arange(len(cuts)) == chosen,
            }
        )
        return pruned(whole, cuts[chosen]), table


def _strengths(nodes: list[Node], by_worth: bool = False) -> Floats:
    """The complexity at which each split is pruned: its branch's best mean gain, or its
    parent's if less.
    """
    strengths, below = np.zeros(len(nodes)), dict[int, list[tuple[float, float, int]]]()
    for at in reversed(range(len(nodes))):
        if child := nodes[at].child:
            blocks, gain, count = (
                sorted(below.pop(child, []) + below.pop(child + 1, [])),
                nodes[at].worth if by_worth else nodes[at].gain / nodes[0].risk,
                1,
            )
            while blocks and -blocks[0][0] > gain / count:
                _, more, extra = heapq.heappop(blocks)
                gain, count = gain + more, count + extra
            strengths[at], below[at] = (
                gain / count,
                [(-gain / count, gain, count), *blocks],
            )
    for at, node in enumerate(nodes[1:], 1):
        strengths[at] = min(strengths[at], strengths[node.parent])
    return strengths.round(12)


def _standing_in(nodes: list[Node], strengths: Floats, cut: float) -> Ints:
    """For each node, itself or the leaf that takes its place after pruning."""
    found = np.arange(len(nodes))
    for at, node in enumerate(nodes[1:], 1):
        found[at] = at if strengths[node.parent] > cut else found[node.parent]
    return found


def pruned(nodes: list[Node], cut: float, by_worth: bool = False) -> list[Node]:
    strengths = _strengths(nodes, by_worth)
    kept = _standing_in(nodes, strengths, cut) == np.arange(len(nodes))
    number = (kept.cumsum() - 1).tolist()
    return [
        Node(
            number[own.parent] if at else -1,
            own.sums,
            own.risk,
            own.candidates,
            *((number[own.child], own.gain, own.worth) if strengths[at] > cut else ()),
        )
        for at, own in enumerate(nodes)
        if kept[at]
    ]
