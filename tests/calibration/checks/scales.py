"""Attitude scales and laddering."""

import numpy as np
import pandas as pd

import konomi as ko
from tests.calibration.checks.segments import ratings
from tests.calibration.simulation import PLAIN, REPEATED, Outcome, check, said


def one_attitude(draw, count):
    """Six scores, which correlate 0.2 if there is an effect."""
    attitude = draw.random.normal(0, 0.5 * draw.planted, (count, 1))
    return attitude + draw.random.normal(size=(count, 6))


@check("likert", "six items, r = 0.2", runs=80)
def likert(draw):
    frame, options = draw.survey(lambda count: ratings(one_attitude(draw, count), middle=3.6))
    result = ko.likert(frame, **options)
    claims = {"a reversal": said(result, "likert.turned"), "an item": said(result, "likert.level")}
    return Outcome(result.stats["beats_chance"], claims)


@check("guttman", "six ticks whose causes have r = 0.2", runs=80)
def guttman(draw):
    def answers(count):
        ticks = one_attitude(draw, count) > np.linspace(-1, 1, 6)
        return pd.DataFrame(np.where(ticks, "yes", "no"), columns=list("abcdef"))

    frame, options = draw.survey(answers)
    result = ko.guttman(frame, **options)
    return Outcome(result.stats["beats_chance"], {"a ladder": said(result, "attitude.ladder")})


@check("semantic_differential", "one concept is 0.7 SD higher on two pairs", runs=60)
def semantic_differential(draw):
    def answers(count):
        concept = draw.random.choice(list("ABC"), count)
        lean = 0.7 * draw.planted * np.outer(concept == "A", [1, 1, 0, 0, 0])
        return ratings(lean + draw.random.normal(size=(count, 5))).assign(concept=concept)

    frame, options = draw.survey(answers)
    result = ko.semantic_differential(frame, concept="concept", scale="1-5", **options)
    claims = {
        "an image": said(result, "likert.seen_as", "likert.all_seen_as"),
        "a pair": said(result, "likert.nearest"),
    }
    return Outcome(result.stats["beats_chance"], claims)


@check("thurstone", "statements over 0.6 SD", layouts=(PLAIN, REPEATED), runs=80)
def thurstone(draw):
    places = np.linspace(-0.3, 0.3, 8) * draw.planted
    frame, _ = draw.survey(lambda count: ratings(places + draw.random.normal(size=(count, 8))))
    result = ko.thurstone(frame)
    return Outcome(
        result.stats["beats_chance"], {"a statement": said(result, "attitude.ambiguous")}
    )


@check("laddering", "a third follow one of four ladders", layouts=(PLAIN, REPEATED), runs=50)
def laddering(draw):
    def answers(count):
        steps = draw.random.integers(4, size=(count, 3))
        follows = draw.random.random((count, 1)) < draw.planted / 3
        frame = pd.DataFrame(
            np.where(follows, steps[:, :1], steps), columns=["attribute", "benefit", "value"]
        )
        return frame.apply(lambda step: step.name + " " + step.map("ABCD".__getitem__))

    result = ko.laddering(draw.survey(answers)[0])
    named = said(result, "ladder.commonest", "ladder.leading")
    return Outcome(result.stats["beats_chance"], {"a leader": named})
