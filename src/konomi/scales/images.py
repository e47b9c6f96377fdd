"""What a semantic differential's profiles show beyond chance."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from konomi.core.arrays import Floats, Ints
from konomi.core.messages import Label, say
from konomi.core.result import Note, caution, finding
from konomi.data.measures import Measures
from konomi.data.values import Levels
from konomi.numerics.chance import association_p
from konomi.numerics.inference import SIGNIFICANCE, holm
from konomi.numerics.row_means import FEWEST_QUOTED, count_people, mean_p

NEUTRAL = 0.04  # of the scale's length, on each side of its middle
MOST_WORDS = 3

Poles = list[tuple[str, str]]


@dataclass(frozen=True, eq=False)
class Images:
    ratings: Measures
    concepts: Levels
    means: Floats  # concepts x items
    scale: tuple[float, float]

    def add_findings(self, notes: list[Note], poles: Poles, most: int) -> bool:
        """Returns whether the concepts differ; or for one concept, whether it leans at all."""
        names, every_row = self.concepts.names, np.arange(len(self.concepts.codes))
        if len(names) == 1:
            words = self._words([every_row], poles)[0]
            sentence = "likert.seen_as" if words else "likert.no_image"
            notes.append(finding(sentence, name=names[0], words=words))
            return bool(words)
        p_value = self._differ_p()
        differ = p_value < SIGNIFICANCE
        notes.append(
            finding("likert.differ" if differ else "likert.alike", count=len(names), p=p_value)
        )
        if not differ:
            if words := self._words([every_row], poles)[0]:
                notes.append(finding("likert.all_seen_as", words=words))
            return False
        rows = {name: every_row[self.concepts.codes == at] for at, name in enumerate(names[:most])}
        few = [n for n in rows if count_people(rows[n], self.ratings.people) < FEWEST_QUOTED]
        if few:
            notes.append(caution("likert.few_raters", names=few, least=FEWEST_QUOTED))
        quoted = [name for name in rows if name not in few]
        for name, words in zip(quoted, self._words([rows[n] for n in quoted], poles), strict=True):
            sentence = "likert.seen_as" if words else "likert.neutral"
            notes.append(finding(sentence, name=name, words=words))
        return True

    def _differ_p(self) -> float:
        values, codes = self.ratings.values, self.concepts.codes
        values = values[:, ~np.isnan(values).all(axis=0)]
        gaps = np.nan_to_num(values - np.nanmean(values, axis=0))
        marks = np.eye(len(self.means))[codes, 1:]
        return association_p(marks, gaps, self.ratings.weights, self.ratings.people)

    def _words(self, groups: list[Ints], poles: Poles) -> list[list[Label]]:
        """For each group of rows, the poles that it clearly leans to, from the strongest."""
        (low, high), people = self.scale, self.ratings.people
        leans, p_values = np.zeros((2, len(groups), len(poles)))
        for at, rows in enumerate(groups):
            gaps, weights = self.ratings.values[rows] - (low + high) / 2, self.ratings.weights[rows]
            leans[at] = weights @ np.nan_to_num(gaps) / (weights @ ~np.isnan(gaps)).clip(1e-300)
            p_values[at] = mean_p(gaps, weights, None if people is None else people[rows])
        is_clear = holm(p_values.ravel()).reshape(leans.shape) < SIGNIFICANCE
        return [
            [
                poles[at][int(lean[at] > 0)] or say("positioning.less", item=poles[at][1])
                for at in np.argsort(-np.abs(lean), kind="stable")[:MOST_WORDS]
                if abs(lean[at]) > NEUTRAL * (high - low)
            ]
            for lean in leans * is_clear
        ]

    def is_nearer(self, pair: list[str], other: list[str]) -> bool:
        """Whether one pair of concepts is clearly more alike than another, by the delta method."""
        means = self.means * ~np.isnan(self.means).any(axis=0)
        lead, slopes = 0.0, np.zeros(means.shape)
        for sign, names in ((-1, pair), (1, other)):
            first, second = map(self.concepts.names.index, names)
            gap = np.nan_to_num(means[first] - means[second])
            distance = float(np.linalg.norm(gap))
            lead += sign * distance
            slopes[[first, second]] += np.outer([sign, -sign], gap) / max(distance, 1e-300)
        codes, weights, people = self.concepts.codes, self.ratings.weights, self.ratings.people
        moves = (np.nan_to_num(self.ratings.values - means[codes]) * slopes[codes]).sum(axis=1)
        moves *= weights / np.bincount(codes, weights)[codes]
        error = np.linalg.norm(moves if people is None else np.bincount(people, moves))
        return bool(lead > ndtri(1 - SIGNIFICANCE / 2) * error)
