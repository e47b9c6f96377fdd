"""Segments of respondents by their own part-worths, and whether these stand out from chance."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from konomi.choice.latent.findings import profile_findings
from konomi.choice.latent.result import VIEWS
from konomi.choice.part_worths import PartWorths, as_shares
from konomi.choice.profiles import profiles, with_adjusted_p
from konomi.choice.utilities import Sample
from konomi.core.arrays import Floats
from konomi.core.errors import KonomiError
from konomi.core.figures import Series, values_of
from konomi.core.messages import say
from konomi.core.result import Contents, Note, View, finding
from konomi.numerics.row_means import FEWEST_QUOTED
from konomi.numerics.separation import Separation, separation
from konomi.ratings.groups import part_worth_bars
from konomi.ratings.options import PAIR, RANK
from konomi.ratings.personal import fit_personal
from konomi.ratings.read import CardData


def _smoothed(data: CardData, betas: Floats, seed: int) -> Floats:
    """Part-worths as if the answers had been on a continuous scale.

    Those of whole ratings lie on a lattice, and those of ranks on a shell, and either would pass
    for clusters.
    """
    if data.response == PAIR:
        return betas
    answers, random = data.fitted, np.random.default_rng(seed)
    place = np.argsort(np.lexsort(betas.round(9).T))[answers.person]  # whatever the file's order
    rows, scores = np.lexsort([answers.scores, place]), np.empty(len(place))
    jitter = random.uniform(-0.5, 0.5, len(rows))
    if data.response == RANK:  # normal draws, in each person's order of the cards
        rows = rows[np.lexsort([jitter, answers.scores[rows], place[rows]])]
        draws = random.standard_normal(len(rows))
        scores[rows] = draws[np.lexsort([draws, place[rows]])]
    else:
        scores[rows] = jitter * np.diff(np.unique(answers.scores)).min()
    found = fit_personal(replace(answers, scores=scores), np.zeros(betas.shape[1])).betas
    return found if data.response == RANK else betas + found


@dataclass(frozen=True, eq=False)
class Segments:
    sample: Sample
    worths: PartWorths
    betas: Floats
    posteriors: Floats  # 1 for each respondent's segment. Those with no preferences have none
    silhouettes: dict[int, float]  # for each number of segments that was tried
    separation: Separation

    @classmethod
    def of(
        cls, data: CardData, sample: Sample, betas: Floats, counts: Sequence[int], seed: int
    ) -> "Segments":
        """k-means on zero-centred diffs, so that people group by what they want and not by how they
        use the scale.
        """
        from konomi.numerics.kmeans import kmeans, silhouette

        worths, centred = (
            kind(data.choices.coding) for kind in (PartWorths.of, PartWorths.centred)
        )
        raw = betas @ centred.contrasts.T
        spread = worths.ranges(raw).mean(axis=1)
        used = spread > 1e-9
        rows, weights = raw[used] / spread[used, None], sample.weights[used]
        most = min(len(np.unique(rows.round(9), axis=0)), len(rows) - 1)
        if min(counts) < 2 or max(counts) > most:
            raise KonomiError("conjoint.bad_segments", "segments", most=most)
        fits = [kmeans(rows, weights, count, seed) for count in counts]
        widths = np.array([silhouette(rows, fit.labels) for fit in fits])
        best = int(np.nan_to_num(widths, nan=-1).argmax())
        marks = np.zeros((len(raw), counts[best]))
        marks[np.flatnonzero(used), fits[best].labels] = 1
        tried = dict(zip(counts, widths, strict=True))
        points = _smoothed(data, betas, seed)[used] @ centred.contrasts.T
        return cls(sample, worths, betas, marks, tried, separation(points, weights, seed=seed))

    @cached_property
    def shares(self) -> Floats:
        return as_shares(self.sample.weights @ self.posteriors)

    @cached_property
    def means(self) -> Floats:
        """By segment and level."""
        weights = self.posteriors.T * self.sample.weights
        return weights @ self.betas @ self.worths.contrasts.T / weights.sum(axis=1, keepdims=True)

    def add_to(self, contents: Contents, stands_out: bool, people_differ: bool) -> None:
        count, clearest = len(self.shares), self.separation.clearest_count
        if not stands_out:
            contents.notes.append(finding("conjoint.convenient", count=count))
        elif len(self.silhouettes) == 1 and count != clearest:
            contents.notes.append(finding("conjoint.as_asked", count=count, clearest=clearest))
        else:
            width = self.silhouettes[count]
            contents.notes.append(finding("conjoint.segments", count=count, width=width))
        self._add_part_worths(contents)
        self._add_members(contents)
        if stands_out or people_differ:  # or else the segments differ only in their noise
            quoted = np.flatnonzero(self.posteriors.sum(axis=0) >= FEWEST_QUOTED)
            contents.notes += map(self._described, quoted.tolist())
            if "profiles" in contents.tables:
                tables = contents.tables["profiles"], contents.tables["profile_tests"]
                contents.notes += profile_findings(*tables, self.posteriors, self.shares)

    def _described(self, segment: int) -> Note:
        own, worths = self.means[segment], self.worths
        importance = as_shares(worths.ranges(own))
        name, rows = list(worths.rows.items())[importance.argmax()]
        return finding(
            "conjoint.segment",
            number=segment + 1,
            share=self.shares[segment],
            name=name,
            importance=importance.max(),
            level=worths.labels["level"][rows][int(own[rows].argmax())],
        )

    def _add_part_worths(self, contents: Contents) -> None:
        title, worths, count = say("latent.part_worths"), self.worths, len(self.shares)
        table = pd.DataFrame(
            {
                "class": np.arange(count).repeat(len(worths.points)) + 1,
                **{key: values * count for key, values in worths.labels.items()},
                "part_worth": self.means.ravel(),
            }
        )
        contents.add_table(
            "class_part_worths", table, View(title, across="class", cells=("part_worth",))
        )
        series = [
            Series(say("word.class_with_share", number=n, share=share), values_of(own))
            for n, (share, own) in enumerate(zip(self.shares, self.means, strict=True), 1)
        ]
        contents.figures["class_part_worths"] = part_worth_bars(title, worths, series)
        contents.add_table(
            "selection",
            pd.DataFrame(self.silhouettes.items(), columns=["classes", "silhouette"]),
            View(say("latent.selection"), say("conjoint.silhouette_caption")),
        )

    def _add_members(self, contents: Contents) -> None:
        sample, used = self.sample, np.flatnonzero(self.posteriors.any(axis=1))
        classes = {"class": self.posteriors[used].argmax(axis=1) + 1}
        contents.add_table(
            "memberships",
            sample.ids.take(used).assign(**classes).reset_index(drop=True),
            View(say("conjoint.memberships"), place="appendix"),
        )
        if len(sample.variables.columns):
            table, tests = profiles(
                sample.variables.take(used), self.posteriors[used], sample.weights[used]
            )
            contents.add_table("profiles", table, VIEWS["profiles"])
            contents.add_table("profile_tests", with_adjusted_p(tests), VIEWS["profile_tests"])
