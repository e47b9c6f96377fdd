"""Respondents side by side, as the sampler reads them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from konomi.choice.kernel import Block, Panel
from konomi.choice.layouts.offers import positions_in_runs, starts
from konomi.core.arrays import Floats, Ints, Singles
from konomi.core.parallel import each
from konomi.numerics import simd

ABSENT = -1e30


@dataclass(frozen=True, eq=False)
class Lanes:
    """Respondents are sorted by their number of rows, so that neighbours need little padding."""

    panel: Panel
    lane: Ints  # of each respondent
    stages: Singles  # of each lane in use

    @classmethod
    def of(cls, blocks: list[Block], to_coefficients: Floats) -> "Lanes":
        widths = np.concatenate([np.diff(block.stage_start) for block in blocks]).astype(int)
        counts = np.concatenate([np.diff(block.person_start) for block in blocks]).astype(int)
        person, first_stage = np.arange(len(counts)).repeat(counts), starts(counts)
        lane = np.argsort(np.lexsort([np.bincount(person, widths, len(counts)), -counts]))
        nth = np.empty(len(widths), int)  # each respondent's widest stage goes first
        nth[np.lexsort([-widths, person])] = positions_in_runs(first_stage)
        group_start = starts(np.sort(counts)[:: -simd.WIDTH])
        stage = group_start[lane[person] // simd.WIDTH] + nth
        widest = np.zeros(group_start[-1], int)
        np.maximum.at(widest, stage, widths)
        stage_start, size = starts(widest), len(to_coefficients)
        values = simd.aligned((stage_start[-1] + 3, size + 1, simd.WIDTH))
        values[:, size] = ABSENT

        def fill(block: Block) -> None:
            own = slice(first_stage[block.people.start], first_stage[block.people.stop])
            rows = stage_start[stage[own]].repeat(widths[own]) + positions_in_runs(
                starts(widths[own])
            )
            lanes = (lane[person[own]] % simd.WIDTH).repeat(widths[own])
            differences = sparse.csr_array(block[:3], shape=(len(rows), size))
            values[rows, :, lanes] = np.pad(differences @ to_coefficients, ((0, 0), (0, 1)))

        each(fill, blocks)
        longest = int(np.diff(stage_start[group_start]).max()) + 3
        return cls(
            Panel(values, stage_start, group_start, longest),
            lane,
            np.sort(counts)[::-1].astype(np.float32),
        )

    @property
    def people(self) -> int:
        return len(self.lane)

    @property
    def size(self) -> int:
        return int(self.panel.values.shape[1]) - 1

    def spread(self, by_person: Floats) -> Singles:
        """A column for each lane. The first `people` lanes are in use, and the rest hold zeros."""
        by_lane = np.zeros((by_person.shape[1], simd.padded(self.people)), np.float32)
        by_lane[:, self.lane] = by_person.T
        return by_lane
