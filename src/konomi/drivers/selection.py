"""Which terms a regression needs, and each one's fair share of R²."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import comb

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular
from scipy.special import fdtrc

from konomi.core.arrays import Floats, Ints
from konomi.core.parallel import each, heed_stop
from konomi.drivers.terms import Term
from konomi.numerics.inference import Estimate

STEPWISE, FORWARD, BACKWARD = "stepwise", "forward", "backward"
TO_ENTER, TO_LEAVE = 0.05, 0.10
EXACT_CELLS, ORDERS, ORDER_WORK = 2**23, 2000, 3e9


def correlations(scatter: Floats) -> Floats:
    scale = np.sqrt(scatter.diagonal()).clip(min=1e-300)
    return scatter / np.outer(scale, scale)


def stand_ins(
    scatter: Floats, spans: Mapping[Term, Ints], chosen: Sequence[Term], rows: float
) -> dict[Term, list[Term]]:
    """For each chosen term, the dropped ones beside which it would no longer be clear."""
    matrix, found = correlations(scatter), defaultdict(list)
    for dropped in (term for term in spans if chosen and term not in chosen):
        inside = np.concatenate([spans[term] for term in (*chosen, dropped)])
        inverse = np.linalg.pinv(matrix[np.ix_(inside, inside)], hermitian=True)
        slopes, spare = inverse @ matrix[inside, -1], max(rows - len(inside) - 1, 1)
        variance = max(1 - slopes @ matrix[inside, -1], 1e-12) / spare
        estimate, unit = (
            Estimate(slopes, inverse * variance, spare, pooled=True),
            np.eye(len(inside)),
        )
        for term in chosen:
            if estimate.wald_p(unit[np.isin(inside, spans[term])]) >= TO_ENTER:
                found[term].append(dropped)
    return found


def selected(
    scatter: Floats, spans: Mapping[Term, Ints], rows: float, how: str, criterion: str
) -> tuple[list[Term], pd.DataFrame]:
    """`scatter` ends with the target.

    An interaction stays only with its parts, as in R's `step`.
    """
    matrix, full = correlations(scatter), len(scatter) < rows - 1
    chosen, steps = list(spans) if how != FORWARD and full else [], []
    penalty = np.log(rows) if criterion == "bic" else 2.0

    def moves() -> tuple[float, int, dict[Term, float]]:
        """What is left unexplained, the number of columns, and what each change would leave."""
        inside = np.concatenate([np.zeros(0, int), *(spans[term] for term in chosen)])
        inverse = np.linalg.inv(matrix[np.ix_(inside, inside)])
        slopes = inverse @ matrix[inside]
        rest, found = matrix - matrix[:, inside] @ slopes, {}
        for term, span in spans.items():
            if (
                term in chosen
                and how != FORWARD
                and not any(set(term) < set(own) for own in chosen)
            ):
                at = np.flatnonzero(np.isin(inside, span))
                found[term] = rest[-1, -1] + slopes[at, -1] @ np.linalg.solve(
                    inverse[np.ix_(at, at)], slopes[at, -1]
                )
            elif (
                term not in chosen
                and how != BACKWARD
                and all(own in chosen for own in spans if set(own) < set(term))
            ):
                block = rest[np.ix_(span, span)]
                if np.linalg.eigvalsh(block)[0] > 1e-9 and len(inside) + len(span) < (
                    rows - 1 if full else rows / 2
                ):
                    found[term] = rest[-1, -1] - rest[span, -1] @ np.linalg.solve(
                        block, rest[span, -1]
                    )
        return (
            max(rest[-1, -1], 1e-14),
            len(inside),
            {term: max(own, 1e-14) for term, own in found.items()},
        )

    for _ in range(4 * len(spans)):
        heed_stop()
        left, size, options = moves()
        worth = {}
        for term, after in options.items():
            change = len(spans[term]) * (-1 if term in chosen else 1)
            spare = rows - max(size, size + change) - 1
            p_value = fdtrc(
                abs(change), spare, abs(after - left) / abs(change) / min(after, left) * spare
            )
            by_p = (
                (p_value - TO_LEAVE) * 1e6
                if change < 0
                else TO_ENTER - p_value + 1e-12 * (left - after)
            )
            worth[term] = (
                by_p if criterion == "p" else rows * np.log(left / after) - penalty * change,
                p_value,
            )
        best = max(worth, key=lambda term: worth[term][0], default=None)
        if best is None or worth[best][0] <= 1e-9:
            break
        steps.append(
            (best, "removed" if best in chosen else "added", 1 - options[best], worth[best][1])
        )
        chosen = [term for term in spans if (term in chosen) != (term == best)]
    return chosen, pd.DataFrame(steps, columns=["term", "step", "r_squared", "p_value"])


def shapley(scatter: Floats, spans: Sequence[Ints], seed: int) -> tuple[Floats, bool]:
    """Each term's gain in R², averaged over the orders of entry (LMG); and whether that is over
    all of them.
    """
    matrix, count = correlations(scatter), len(spans)
    later = np.cumsum([0, *(len(span) for span in spans[::-1])])[::-1] + 1
    if count > 22 or max(2**at * int(size) ** 2 for at, size in enumerate(later)) > EXACT_CELLS:
        return _sampled(matrix, spans, seed), False
    # Every subset at once: each term doubles the stack of what remains, with it and without.
    stack, sizes = matrix[None], np.zeros(1, int)
    for size in map(len, spans):
        heed_stop()
        head, cross, rest = stack[:, :size, :size], stack[:, :size, size:], stack[:, size:, size:]
        slopes = cross / head if size == 1 else np.linalg.solve(head, cross)
        stack, sizes = (
            np.concatenate([rest, rest - np.einsum("sai,saj->sij", cross, slopes)]),
            np.append(sizes, sizes + 1),
        )
    weights = np.array([1 / (count * comb(count - 1, size)) for size in range(count)] + [0])[sizes]
    left, shares = stack.ravel(), []
    for at in range(count):
        without, within = np.moveaxis(left.reshape(-1, 2, 2**at), 1, 0)
        shares.append((weights.reshape(-1, 2, 2**at)[:, 0] * (without - within)).sum())
    return np.array(shares), True


def _sampled(matrix: Floats, spans: Sequence[Ints], seed: int) -> Floats:
    owners = np.repeat(np.arange(len(spans)), list(map(len, spans)))

    def of_order(number: int) -> Floats:
        turns = np.random.default_rng([seed, number // 2]).permutation(len(spans)) * (
            1 if number % 2 else -1
        )
        order = np.argsort(turns[owners], kind="stable")
        root = np.linalg.cholesky(matrix[np.ix_(order, order)])
        return np.bincount(
            owners[order],
            solve_triangular(root, matrix[order, -1], lower=True, check_finite=False) ** 2,
        ).astype(float)

    return np.asarray(
        np.mean(
            each(of_order, range(2 * int(np.clip(ORDER_WORK / len(matrix) ** 3, 10, ORDERS / 2)))),
            axis=0,
        )
    )
