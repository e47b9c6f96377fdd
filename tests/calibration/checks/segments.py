"""Clusters, latent structure and trees."""

import numpy as np
import pandas as pd

import konomi as ko
from tests.calibration.simulation import Outcome, check, said


def ratings(scores, middle=3):
    frame = pd.DataFrame(np.clip(np.round(middle + scores), 1, 5))
    return frame.rename(columns=lambda number: f"q{number + 1}")


def clustered(draw, answers):
    frame, options = draw.survey(answers)
    result = ko.cluster(frame, **options)
    return Outcome(result.stats["beats_chance"], {"a trait": said(result, "cluster.traits")})


@check("cluster", "three groups, 2 SD apart on four items", "independent ratings", runs=50)
def cluster_of_ratings(draw):
    def answers(count):
        groups = np.eye(3).repeat(2, axis=1)[draw.random.integers(3, size=count)]
        noise = draw.random.normal(0, 0.8, (count, 6))
        return ratings(1.6 * groups * draw.planted + noise, middle=2.6)

    return clustered(draw, answers)


@check("cluster", "two groups, 2 SD apart on four items", "correlated ratings", runs=50)
def cluster_of_related_ratings(draw):
    def answers(count):
        sides = np.outer(draw.random.choice([-1, 1], count), [1, 1, -1, -1, 0, 0])
        noise = draw.random.normal(0, 0.55, (count, 1)) + draw.random.normal(0, 0.55, (count, 6))
        return ratings(0.78 * sides * draw.planted + noise, middle=3.5)

    return clustered(draw, answers)


@check("latent_structure", "two classes, 1 SD apart on six items", runs=50)
def latent_structure(draw):
    def answers(count):
        sides = draw.random.choice([-0.5, 0.5], (count, 1))
        return ratings(sides * draw.planted + draw.random.normal(size=(count, 6)))

    frame, options = draw.survey(answers)
    result = ko.latent_structure(frame, classes="1-2", **options)
    return Outcome(result.stats["beats_chance"], {"a trait": said(result, "structure.traits")})


def grown(draw, **size):
    def answers(count):
        frame = ratings(draw.random.normal(size=(count, 4))).assign(
            age=draw.random.normal(45, 12, count).round(),
            region=draw.random.choice(list("ABCD"), count),
        )
        rates = 0.35 + draw.planted * np.where(frame["age"] < 45, 0.18, -0.18)
        return frame.assign(buy=np.where(draw.random.random(count) < rates, "yes", "no"))

    frame, options = draw.survey(answers)
    result = ko.tree(frame, target="buy", **size, **options)
    named = said(result, "tree.best", "tree.worst")
    return Outcome(result.stats["beats_chance"], {"a segment": named})


@check("tree", "53% against 17% buy", runs=50)
def tree(draw):
    return grown(draw)


@check("tree", "53% against 17% buy", "depth 3", runs=50)
def tree_of_a_set_size(draw):
    return grown(draw, depth=3)
