"""Classes in plain sentences: how many, what each wants, and who is in it."""

import numpy as np
import pandas as pd

from konomi.choice.latent.tables import ClassTables
from konomi.core.messages import NONE, Message, say
from konomi.core.result import Note, caution, finding
from konomi.numerics.inference import SIGNIFICANCE, holm
from konomi.numerics.starts import ENOUGH_REPEATS

CLOSE_BIC = 6.0  # below this, the evidence is short of "strong" on Kass and Raftery's scale
SMALL_SHARE, FEW_MEMBERS = 0.05, 10
MOST_PREFERENCES, MOST_TRAITS, MOST_PROFILE_FINDINGS = 3, 2, 5
CLEAR_Z = 2.58  # the 1% level, since each class is compared on every level


def count_findings(selection: pd.DataFrame, shown: int) -> list[Note]:
    by_bic = selection.sort_values("bic", kind="stable")
    best, tried = int(by_bic["classes"].iloc[0]), list(selection["classes"])
    notes = []
    if len(tried) > 1:
        second, gap = by_bic["classes"].iloc[1], by_bic["bic"].iloc[1] - by_bic["bic"].iloc[0]
        kind = "close" if gap < CLOSE_BIC else "no_segments" if best == 1 else "recommended"
        notes.append(finding(f"latent.{kind}", best=best, second=second, gap=gap))
        if best == max(tried):
            notes.append(caution("latent.at_the_top", best=best))
        if "cv_log_likelihood" in selection:
            predicts_best = selection.set_index("classes")["cv_log_likelihood"].idxmax()
            notes.append(finding("latent.cross_validated", best=predicts_best))
    if shown != best or len(tried) == 1:
        notes.append(finding("latent.showing", shown=shown))
    row = selection[selection["classes"] == shown].iloc[0]
    if shown > 1 and row["reached_best"] < ENOUGH_REPEATS:
        counts = {name: int(row[name]) for name in ("reached_best", "starts")}
        notes.append(caution("latent.rarely_reached", shown=shown, **counts))
    if len(stalled := selection["classes"][~selection["converged"]]):
        notes.append(caution("latent.not_converged", classes=list(stalled)))
    return notes


def class_findings(tables: ClassTables, choice_shares: pd.DataFrame | None) -> list[Note]:
    solution, names = tables.solution, list(tables.worths.rows)
    notes = []
    for index, share in enumerate(solution.shares):
        importance = tables.importances[index]
        order = np.argsort(-np.nan_to_num(importance, nan=2), kind="stable")
        sentences = []
        if len(names) > 1 and not np.isnan(importance).any():
            sentences.append(
                say("latent.cares_most", name=names[order[0]], share=importance[order[0]])
            )
        likes = list(filter(None, (_preference(tables, index, names[at]) for at in order)))
        sentences.append(
            say("latent.prefers", likes=likes[:MOST_PREFERENCES])
            if likes
            else say("latent.no_preference")
        )
        if traits := _traits(tables, index):
            sentences.append(say("latent.stands_out", traits=traits))
        for status in ("always_chosen", "never_chosen"):
            if levels := _levels_with(tables, index, status):
                sentences.append(say(f"latent.{status}", levels=levels))
        if choice_shares is not None:
            own = choice_shares[choice_shares["class"] == index + 1]
            top = own.nlargest(2, "share")[["alternative", "share"]].to_numpy()
            goods = [say("latent.good", name=name, share=part) for name, part in top if part > 0.2]
            if goods:
                sentences.append(say("latent.buys", goods=goods))
        notes.append(finding("latent.class", number=index + 1, share=share, sentences=sentences))
    if solution.classes > 1:
        notes.append(finding("latent.certainty", share=solution.posteriors.max(axis=1).mean()))
    small = (solution.shares < SMALL_SHARE) | (solution.posteriors.sum(axis=0) < FEW_MEMBERS)
    if small.any() and solution.classes > 1:
        notes.append(caution("latent.small", classes=list(np.flatnonzero(small) + 1)))
    if len(unbounded := np.flatnonzero(np.isnan(tables.measured[0]).any(axis=1))):
        notes.append(caution("latent.unbounded", classes=list(unbounded + 1)))
    return notes


def _level_name(tables: ClassTables, row: int) -> Message:
    point = tables.worths.points[row]
    attribute = tables.worths.coding.attributes[point.attribute]
    if attribute.is_binary:
        return say("latent.with" if point.value else "latent.without", name=attribute.name)
    bare = attribute.role != "attribute" or attribute.indicators
    return (
        say("word.quoted", text=point.level)
        if bare
        else say("latent.level", name=attribute.name, level=point.level)
    )


def _levels_with(tables: ClassTables, index: int, status: str) -> list[Message]:
    return [
        _level_name(tables, int(row)) for row in np.flatnonzero(tables.statuses[index] == status)
    ]


def _preference(tables: ClassTables, index: int, name: str) -> Message | None:
    """The class's favourite level, or pair of them, if it clearly beats the rest."""
    rows = tables.worths.rows[name]
    worths, contrasts = tables.measured[0][index, rows], tables.contrasts[index][rows]
    order = np.argsort(-worths, kind="stable")[: np.count_nonzero(~np.isnan(worths))]
    if len(order) < 2 or (tables.statuses[index, rows] == "always_chosen").any():
        return None
    gaps = tables.solution.of_class(index).of(contrasts[order[0]] - contrasts[order[1:]])
    leaders = [order[0], *order[1:][gaps.p_value >= SIGNIFICANCE]]
    if len(leaders) > min(2, len(order) - 1):
        return None
    attribute = tables.worths.coding.attributes[name]
    if not (attribute.levels or attribute.is_binary):
        return say("latent.higher" if order[0] else "latent.lower", name=name)
    first, *second = (_level_name(tables, rows.start + leader) for leader in leaders)
    return say("latent.either", first=first, second=second[0]) if second else first


def _traits(tables: ClassTables, index: int) -> list[Message]:
    """The largest clear differences from the rest of the market, in utility."""
    solution, worths = tables.solution, tables.worths
    if solution.classes == 1:
        return []
    mix = -solution.shares / np.delete(solution.shares, index).sum()
    mix[index] = 1
    contrasts = np.hstack([weight * own for weight, own in zip(mix, tables.contrasts, strict=True)])
    gaps, errors = solution.measure(contrasts, slice(solution.betas.size))
    gaps = np.where(np.abs(gaps) > CLEAR_Z * errors, gaps, 0)
    found = []
    for name, rows in worths.rows.items():
        attribute, row = worths.coding.attributes[name], rows.start + int(gaps[rows].argmax())
        if attribute.levels:
            found.append((gaps[row], say("latent.likes_more", level=_level_name(tables, row))))
        else:
            own = tables.measured[0][index, row]
            kind = "reacts_more" if own > gaps[row] else "reacts_less"
            if own > 0 > own - gaps[row] and own > CLEAR_Z * tables.measured[1][index, row]:
                kind = "reacts_otherwise"
            typical = 2 * attribute.deviation / (attribute.high - attribute.low)
            found.append((gaps[row] * typical, say(f"latent.{kind}", name=name)))
    if NONE in worths.coding.attributes:
        found.append(
            (abs(gaps[-1]) / 2, say("latent.none_more" if gaps[-1] > 0 else "latent.none_less"))
        )
    found.sort(key=lambda trait: -trait[0])
    return [message for size, message in found[:MOST_TRAITS] if size > 0]


def profile_findings(profiles: pd.DataFrame, tests: pd.DataFrame, shares: np.ndarray) -> list[Note]:
    """For each variable that clearly differs, the class and category that stand out most."""
    tests = tests.dropna(subset="p_value").sort_values("p_value", kind="stable")
    clear = tests[holm(tests["p_value"].to_numpy()) < SIGNIFICANCE][:MOST_PROFILE_FINDINGS]
    notes = []
    for name, p_value in zip(clear["variable"], clear["p_value"], strict=True):
        own = profiles[profiles["variable"] == name]
        is_share = own["measure"].iloc[0] == "share"
        gap = (own["value"] - own["overall"]) * np.sqrt(shares[own["class"] - 1])
        top = own.loc[(gap / np.sqrt(own["overall"]) if is_share else gap.abs()).idxmax()]
        facts = {key: top[key] for key in ("level", "value", "overall")}
        kind = "profile_share" if is_share else "profile_mean"
        notes.append(finding(f"latent.{kind}", name=name, number=top["class"], p=p_value, **facts))
    return notes or [finding("latent.no_profile", names=list(tests["variable"]))] * bool(len(tests))
