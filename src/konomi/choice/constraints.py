"""What the user knows about tastes beforehand: a sign, or an order of levels."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from scipy.sparse.csgraph import connected_components, shortest_path

from konomi.choice.coding import Attribute, Coding
from konomi.choice.coordinates import Coordinates, even_contrasts, helmert
from konomi.choice.layouts.named_columns import spelt_out
from konomi.choice.price import feature
from konomi.core.arrays import Bools, Floats
from konomi.core.errors import KonomiError, pick
from konomi.core.options import split_list
from konomi.core.result import Note, reading


def signs_asked_for(
    coding: Coding,
    positive: Sequence[str],
    negative: Sequence[str],
    also_negative: Sequence[str] = (),
) -> dict[str, int]:
    signs: dict[str, int] = {}
    features = [
        name for name, attribute in coding.attributes.items() if attribute.describes_product
    ]
    for parameter, sign, names in (
        ("positive", 1, positive),
        ("negative", -1, [*negative, *also_negative]),
    ):
        for name in spelt_out(names, features):
            attribute = _on_its_own(coding, name, parameter)
            if signs.setdefault(attribute.name, sign) != sign:
                raise KonomiError("constraint.both_signs", parameter, name=attribute.name)
    return signs


def constrained_names(coding: Coding, coordinates: Coordinates, is_constrained: Bools) -> set[str]:
    """The attributes that hold some of these coordinates."""
    return {coding.terms[term][0] for term in coordinates.term[is_constrained]}


def _on_its_own(coding: Coding, name: str, parameter: str) -> Attribute:
    attribute = feature(coding, name, parameter)
    if any(len(term) > 1 and attribute.name in term for term in coding.terms):
        raise KonomiError("constraint.interacts", parameter, name=attribute.name)
    return attribute


def constrained_coordinates(
    coding: Coding, signs: Mapping[str, int], orders: Sequence[str], notes: list[Note]
) -> tuple[Coordinates, Bools]:
    """Coordinates in which each constraint makes one of them positive, and which those are."""
    contrasts: dict[str, Floats] = {}
    chains: dict[str, list[list[int]]] = {}
    for name, sign in signs.items():
        attribute = coding.attributes[name]
        notes.append(
            reading("constraint.positive" if sign > 0 else "constraint.negative", name=name)
        )
        if not attribute.levels:
            contrasts[name] = sign * even_contrasts(attribute)
        elif attribute.numbers:
            chains[name] = [np.argsort(-sign * np.array(attribute.numbers)).tolist()]
        else:
            raise KonomiError("constraint.needs_order", "order", name=name, levels=attribute.levels)
    for text in orders:
        given, _, listed = text.partition("=")
        attribute = _on_its_own(coding, given.strip(), "order")
        name, known = attribute.name, attribute.levels
        if not known or len(split_list(listed)) < 2:
            raise KonomiError("constraint.bad_order", "order", text=text)
        levels = [
            pick(level, known, "choice.no_level", "order", attribute=name)
            for level in split_list(listed)
        ]
        chains.setdefault(name, []).append([known.index(level) for level in levels])
        notes.append(reading("constraint.order", name=name, levels=levels))
    counts = dict.fromkeys(contrasts, 1)
    for name, own in chains.items():
        contrasts[name], counts[name] = _gaps(coding.attributes[name], own)
    coordinates, bounded = Coordinates.of(coding, contrasts), np.zeros(coding.size, bool)
    for name, count in counts.items():
        bounded[coordinates.of_attribute(coding, name)[:count]] = True
    return coordinates, bounded


def _gaps(attribute: Attribute, chains: list[list[int]]) -> tuple[Floats, int]:
    """A contrast for each step of the orders, and then contrasts among the unrelated groups."""
    levels = np.eye(len(attribute.levels))
    steps = np.zeros_like(levels)
    for chain in chains:
        for better, worse in pairwise(chain):
            steps[better, worse] = 1
    reaches = steps @ np.isfinite(shortest_path(steps)) > 0
    if reaches.diagonal().any():
        raise KonomiError("constraint.contradiction", "order", name=attribute.name)
    upper, lower = np.nonzero(steps * (steps @ reaches == 0))  # without those that others imply
    count, group = connected_components(steps, directed=False)
    if len(upper) + count > len(levels):
        raise KonomiError("constraint.loop", "order", name=attribute.name)
    means = np.equal.outer(np.arange(count), group) / np.bincount(group)[:, None]
    return np.vstack([(levels[upper] - levels[lower]) / np.sqrt(2), helmert(count) @ means]), len(
        upper
    )
