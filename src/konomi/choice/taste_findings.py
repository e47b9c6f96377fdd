"""One attribute in a population of tastes, in a sentence that claims only what was tested."""

from dataclasses import dataclass

import numpy as np

from konomi.choice.coding import Attribute
from konomi.choice.findings import close_rivals
from konomi.core.arrays import Floats, Ints
from konomi.core.messages import Message, say
from konomi.core.result import Note, finding
from konomi.numerics.inference import SIGNIFICANCE, Estimate


@dataclass(frozen=True, eq=False, kw_only=True)
class Taste:
    """`contrasts`, `means` and `favourites` have a row for each level, or end of the range."""

    attribute: Attribute
    contrasts: Floats
    means: Floats
    favourites: Floats
    unconstrained: Estimate  # of the mean coefficients
    is_constrained: bool
    is_fixed: bool  # the same for everyone, by the user's choice
    has_effect: bool  # on average
    differs: bool  # between people

    def finding(self) -> Note:
        name, order = self.attribute.name, np.argsort(-self.means, kind="stable")
        if self.is_constrained:  # a level that was put below another is out of the running
            order = order[self.favourites[order] > 1e-3]
            if len(order) == 1:
                return self._assumed(int(order[0]))
        same = "fixed" if self.is_fixed else "alike"
        if not (self.has_effect or self.differs):
            return finding("population.nothing" + "_fixed" * self.is_fixed, name=name)
        rivals = close_rivals(self.unconstrained, self.contrasts, order)
        wins = self.has_effect and not len(rivals)
        # A model gives every taste some spread, so shares of people are quoted only if it is real.
        if self.differs:
            return self._shares(order, rivals, wins)
        if wins or not self.attribute.levels:
            return finding(f"population.wins_{same}", name=name, best=self._called(order[0]))
        levels = [self.attribute.levels[level] for level in (order[0], *rivals)]
        return finding(f"population.tied_{same}", name=name, best=levels[0], rivals=levels[1:])

    def _side(self, end: int) -> str:
        return (("without", "with") if self.attribute.is_binary else ("lower", "higher"))[end]

    def _called(self, level: int) -> Message:
        if self.attribute.levels:
            return say("population.level", level=self.attribute.levels[level])
        return say(f"population.side_{self._side(level)}")

    def _assumed(self, best: int) -> Note:
        others = np.delete(self.contrasts, best, axis=0)
        gaps = self.unconstrained.of(self.contrasts[best] - others)
        is_clear = self.has_effect & (gaps.p_value * len(others) < SIGNIFICANCE)
        kind = "unclear"
        if is_clear.any():
            kind = "against" if (gaps.estimate[is_clear] < 0).any() else "agrees"
        facts = {"name": self.attribute.name, "best": self._called(best)}
        return finding(f"population.assumed_{kind}", **facts)

    def _shares(self, order: Ints, rivals: Ints, wins: bool) -> Note:
        attribute, name, shares = self.attribute, self.attribute.name, self.favourites
        if not attribute.levels:
            if wins:
                side = self._side(order[0])
                return finding(f"population.{side}", name=name, share=shares[order[0]])
            kind = "split_binary" if attribute.is_binary else "split"
            return finding(f"population.{kind}", name=name, share=shares[1])
        if not self.has_effect:
            kind, (best, second) = "split_levels", np.argsort(-shares, kind="stable")[:2]
        else:
            kind, (best, second) = ("wins", order[:2]) if wins else ("tied", (order[0], rivals[0]))
        levels = {"best": attribute.levels[best], "second": attribute.levels[second]}
        facts = {**levels, "share": shares[best], "second_share": shares[second]}
        return finding(f"population.{kind}", name=name, **facts)
