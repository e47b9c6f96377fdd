"""Whether people agree on their ladders more than chance would have them."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr

from konomi.core.arrays import Ints
from konomi.numerics.inference import SIGNIFICANCE

SHUFFLES, MOST_LADDERS = 399, 1000


def clearly_more(first: set[Any], second: set[Any]) -> bool:
    """The sign test, on the people who are in only one of two sets."""
    return bool(2 * bdtr(len(second - first), len(first ^ second), 0.5) < SIGNIFICANCE)


def links_p(ladders: list[tuple[Any, list[str]]]) -> float:
    """The test that each step is unrelated to the one before, for (person, steps).

    It counts the pairs of ladders that share a link, and shuffles each step among the ladders.
    """
    random = np.random.default_rng(0)
    distinct = sorted({(str(person), tuple(steps)) for person, steps in ladders})
    by_steps = sorted(distinct, key=lambda ladder: ladder[1])
    some = by_steps[:: -(-len(by_steps) // MOST_LADDERS)]
    observed, shuffled = 0, np.zeros(SHUFFLES, int)
    for place in range(max(len(steps) for _, steps in some) - 1):
        # A person's ladders often branch from one link, which then counts once.
        links = {(steps[place : place + 2], who) for who, steps in some if len(steps) > place + 1}
        lower, upper = (
            pd.factorize(np.array(side))[0]
            for side in zip(*sorted(link for link, _ in links), strict=True)
        )
        lower = lower * (upper.max() + 1)
        observed += _matching_pairs((lower + upper)[None])[0]
        shuffled += _matching_pairs(lower + random.permuted(np.tile(upper, (SHUFFLES, 1)), axis=1))
    return float((1 + (shuffled >= observed).sum()) / (1 + SHUFFLES))


def _matching_pairs(links: Ints) -> Ints:
    """In each row."""
    links, places = np.sort(links, axis=1), np.arange(links.shape[1])
    is_new = np.diff(links, axis=1, prepend=-1) > 0
    return np.asarray((places - np.maximum.accumulate(places * is_new, axis=1)).sum(axis=1))
