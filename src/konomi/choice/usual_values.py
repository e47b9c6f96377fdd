"""The usual values of a number, and those so far from the rest that they look like slips."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from konomi.core.arrays import Floats

TAIL = 0.025  # the share of cells at each end that cannot set the range
NEARLY = 0.1  # an extreme that stretches the range by less than this stays its end
MOST_DESIGNED, FEWEST_REPEATS = 20, 3  # a designed attribute's levels, and cells of each
RARE_LEVEL, RARE_CELLS = 0.3, 0.005  # beside a typical level's cells, and beside all cells
FAR_IF_DESIGNED, FAR = 2, 3  # a gap of this many times the range of the rest
VERY_RARE, BEYOND_LEVELS = 0.02, 0.2  # beside a balanced level's cells; and their range
LOST_DIGIT = 4  # a designed value this many times too small


class Tally(NamedTuple):
    """Distinct values in rising order, and how many cells hold each."""

    values: Floats
    counts: Floats

    @classmethod
    def of(cls, cells: Floats) -> "Tally":
        values, counts = np.unique(cells, return_counts=True)
        known = len(values) - int(np.isnan(values[-1:]).any())
        return cls(values[:known], counts[:known].astype(float))

    @classmethod
    def joined(cls, tallies: Sequence["Tally"]) -> "Tally":
        values, place = np.unique(np.concatenate([t.values for t in tallies]), return_inverse=True)
        counts = np.bincount(place, np.concatenate([t.counts for t in tallies]))
        return cls(values, counts.astype(float))

    def coarse(self, size: int) -> "Tally":
        """With the same extremes and nearly the same quantiles, in about `size` values."""
        if len(self.values) <= size:
            return self
        below = self.counts.cumsum()
        kept = np.unique(np.searchsorted(below, np.linspace(0, below[-1], size)))
        return Tally(self.values[kept], np.diff(below[kept], prepend=0))

    def usual_range(self) -> tuple[float, float]:
        """The middle 95% of cells. A design's balanced levels keep their whole range."""
        values, counts = self
        if len(values) < 2:
            return (float(values[0]),) * 2 if len(values) else (np.nan, np.nan)
        # A discount that is mostly zero ranges from zero over its usual sizes.
        is_bulk = counts > counts.sum() / 2
        below = np.where(is_bulk, 0, counts).cumsum()
        first = np.searchsorted(below, TAIL * below[-1])
        last = np.searchsorted(below, (1 - TAIL) * below[-1], side="right")
        inner = np.append(values[[first, last]], values[is_bulk])
        low, high, margin = inner.min(), inner.max(), NEARLY * np.ptp(inner)
        if low == high:
            return float(values[0]), float(values[-1])
        return (
            float(values[0] if low - values[0] <= margin else low),
            float(values[-1] if values[-1] - high <= margin else high),
        )

    def slips(self) -> Floats:
        """Rare values beyond a wide gap, such as one 40 among prices of 1 to 4."""
        rest = self
        while True:
            stop = rest._usual_from_below()
            mirrored = Tally(-rest.values[:stop][::-1], rest.counts[:stop][::-1])
            start = stop - mirrored._usual_from_below()
            if stop - start == len(rest.values):
                return np.append(
                    self.values[self.values < rest.values[:1].min(initial=np.inf)],
                    self.values[self.values > rest.values[-1:].max(initial=-np.inf)],
                )
            rest = Tally(rest.values[start:stop], rest.counts[start:stop])

    def _usual_from_below(self) -> int:
        """How many values come before the first gap that only slips lie beyond."""
        values, counts = self
        if len(values) < 3:
            return len(values)
        # A gap that counts follows a design's few levels, or comes before very few cells.
        tail = len(values) - 1 - int(RARE_CELLS * counts.sum())
        places = np.r_[
            2 : min(MOST_DESIGNED + 1, len(values)), max(tail, MOST_DESIGNED + 1) : len(values)
        ]
        last, following = values[places - 1], values[places]
        gaps, spans = following - last, last - values[0]
        # Mirrored, a price that lost a digit is the one nearest to zero.
        lost_digit = (following < 0) & (LOST_DIGIT * following >= last)
        is_far = (gaps > FAR_IF_DESIGNED * spans) | lost_digit
        for at in np.flatnonzero(is_far | (gaps > BEYOND_LEVELS * spans)):
            usual, beyond = counts[: places[at]], counts[places[at] :].sum()
            if len(usual) <= MOST_DESIGNED and np.median(usual) >= FEWEST_REPEATS:
                if beyond <= self._most_slips(len(usual), is_far[at]):
                    return len(usual)
            elif gaps[at] > FAR * spans[at] and beyond <= RARE_CELLS * usual.sum():
                return len(usual)
        return len(values)

    def _most_slips(self, levels: int, is_far: bool) -> float:
        """How many cells beyond a design's first levels may be slips. More make a level."""
        usual = self.counts[:levels]
        if not is_far:
            is_balanced = np.sort(usual)[1] >= usual.max() / 2 and levels > 2
            return min(VERY_RARE * float(np.median(usual)), FEWEST_REPEATS) if is_balanced else 0
        # A slip in a design is shown to everyone who gets that version, and so repeats.
        sizes = np.abs(self.values[: levels + 1]).clip(1e-100)
        shifts = np.log10(sizes[-1] / sizes[:-1][sizes[:-1] > 1e-100])
        has_moved_point = np.isclose(shifts, shifts.round()).any()
        repeats = RARE_LEVEL * usual.min()
        if not has_moved_point:  # as 40 for 4 has
            repeats = min(repeats, FEWEST_REPEATS)
        return float(max(repeats, RARE_CELLS * usual.sum(), 1))
