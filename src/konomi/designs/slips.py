"""The few cards that keep a design from being orthogonal: usually slips in typing an array."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from konomi.choice.layouts.offers import starts
from konomi.core.arrays import Floats, Ints
from konomi.core.messages import say
from konomi.core.result import Contents, View, finding
from konomi.designs.plan import Plan

MOST_CARDS, MOST_WRONG_CARDS, CARDS_A_SLIP, MOST_CHANGES, BEAM = 128, 4, 4, 16, 24
NO_TANGLE = 1e-9


def _tangles(cards: Ints, sizes: Ints) -> tuple[Floats, Floats]:
    """Centred marks of each card's levels, and each pair's count beyond its proportional share."""
    marks = np.zeros((len(cards), sizes.sum()))
    np.put_along_axis(marks, cards + starts(sizes)[:-1], 1, axis=1)
    marks -= marks.mean(axis=0)
    owner = np.arange(len(sizes)).repeat(sizes)
    return marks, marks.T @ marks * (owner[:, None] != owner)


def _is_orthogonal(cards: Ints, sizes: Ints) -> bool:
    """Proportional counts are enough, as in an array whose levels were merged."""
    return bool(np.abs(_tangles(cards, sizes)[1]).max() < NO_TANGLE)


def _after_each_change(cards: Ints, sizes: Ints) -> Floats:
    """By card and level: the sum of the squared tangles if that card had that level."""
    (marks, tangles), first = _tangles(cards, sizes), starts(sizes)[:-1]
    pulls, squares = marks @ tangles, np.add.reduceat(marks**2, first, axis=1)
    others = squares.sum(axis=1, keepdims=True) - squares
    own = np.take_along_axis(pulls, cards + first, axis=1)
    return np.asarray((tangles**2).sum() + 4 * (pulls + (others - own).repeat(sizes, axis=1)))


def _keeps_levels(plan: Plan, cards: Ints) -> bool:
    """Only a level that was typed once may vanish."""
    pairs = zip(plan.counts(), replace(plan, profiles=cards).counts(), strict=True)
    return all(np.count_nonzero(new) > 1 and (new[old > 1] > 0).all() for old, new in pairs)


def _lacking(plan: Plan) -> list[int]:
    """The card that would do most to balance these."""
    return [int(own.argmin()) for own in plan.counts()]


def repaired(plan: Plan) -> Ints | None:
    """The orthogonal cards that differ from the plan in the fewest, if a few do."""
    for card in reversed(range(len(plan.profiles))):  # of two equal cards, the later is the copy
        cards = plan.profiles.copy()
        cards[card] = _lacking(replace(plan, profiles=np.delete(cards, card, axis=0)))
        if _is_orthogonal(cards, plan.sizes) and _keeps_levels(plan, cards):
            return cards
    most = min(MOST_WRONG_CARDS, max(len(plan.profiles) // CARDS_A_SLIP, 1))
    searches = (_by_changing(plan, count) for count in range(1, most + 1))
    return next((cards for cards in searches if cards is not None), None)


def _by_changing(plan: Plan, most: int) -> Ints | None:
    """A beam search that changes one level at a time, in at most so many cards."""
    typed, sizes = plan.profiles, plan.sizes
    owner, first = np.arange(len(sizes)).repeat(sizes), starts(sizes)
    beam = [typed]
    for _ in range(MOST_CHANGES):
        found: dict[bytes, tuple[float, Ints]] = {}
        for cards in beam:
            after, changed = _after_each_change(cards, sizes), cards != typed
            np.put_along_axis(after, cards + first[:-1], np.inf, axis=1)
            after[changed[:, owner]] = np.inf
            if changed.any(axis=1).sum() == most:
                after[~changed.any(axis=1)] = np.inf
            for place in np.argsort(after.round(6), axis=None, kind="stable")[:BEAM]:
                card, level = divmod(int(place), len(owner))
                if np.isfinite(after[card, level]):
                    new = cards.copy()
                    new[card, owner[level]] = level - first[owner[level]]
                    found[new.tobytes()] = round(after[card, level], 6), new
        ranked = sorted(found.values(), key=lambda pair: pair[0])
        done = [own for left, own in ranked if left <= 0 and _keeps_levels(plan, own)]
        if done:
            return max(done, key=lambda own: round(_efficiency(plan, own), 9))
        beam = [own for _, own in ranked[:BEAM]]
    return None


def _efficiency(plan: Plan, cards: Ints) -> float:
    """Of these cards, with only the levels that they use."""
    used = [np.unique(column, return_inverse=True) for column in cards.T]
    levels = {name: list(own[0]) for name, own in zip(plan.attributes, used, strict=True)}
    return Plan(levels, np.column_stack([own[1] for own in used])).efficiency


def add_slips(contents: Contents, plan: Plan, names: Sequence[str], unit: str) -> None:
    """`names` are those of the cards, and `unit` says whether they are IDs or rows of the file."""
    typed, sizes = plan.profiles, plan.sizes
    if len(sizes) < 2 or len(typed) > MOST_CARDS or typed.min() < 0:
        return
    if _is_orthogonal(typed, sizes):
        contents.notes.append(finding("design.orthogonal"))
        return
    levels = list(plan.attributes.items())

    def mends(cards: Ints) -> bool:
        return (
            _is_orthogonal(cards, sizes)
            and _keeps_levels(plan, cards)
            and _efficiency(plan, cards) > plan.efficiency
        )

    rarest = _lacking(plan)
    spare = [at for at in range(len(typed)) if mends(np.delete(typed, at, axis=0))]
    if spare:
        which = say(f"design.{unit}", names=[names[spare[-1]]])
        contents.notes.append(finding("design.extra_card", card=which))
    elif mends(np.vstack([typed, rarest])):
        lacking = [
            say("design.slip_level", name=name, level=own[at])
            for (name, own), at in zip(levels, rarest, strict=True)
        ]
        contents.notes.append(finding("design.missing_card", levels=lacking))
    elif (cards := repaired(plan)) is not None and mends(cards):
        changes = [
            (names[card], levels[at][0], *(levels[at][1][own[card, at]] for own in (typed, cards)))
            for card, at in np.argwhere(cards != typed)
        ]
        _add_changes(contents, changes, unit)


def _add_changes(contents: Contents, changes: list[tuple[str, ...]], unit: str) -> None:
    table = pd.DataFrame(changes, columns=["card", "attribute", "level", "orthogonal_level"])
    sentences = [
        say("design.slip", card=say(f"design.{unit}", names=[card]), name=name, old=old, new=new)
        for card, name, old, new in changes
    ]
    which = say(f"design.{unit}", names=list(table["card"].unique()))
    contents.notes.append(finding("design.slips", cards=which, changes=sentences))
    headings = {"card": say("design.file_row")} if unit == "rows_named" else {}
    view = View(say("design.slips_title"), place="summary", headings=headings)
    contents.add_table("slips", table, view)
