"""Classes in plain sentences: how many, what each wants, and who is in it."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from konomi.choice.latent.criterion import Verdict
from konomi.choice.latent.solution import Solution
from konomi.choice.latent.tables import ClassTables
from konomi.core.arrays import Bools, Floats
from konomi.core.messages import NONE, Message, say
from konomi.core.result import Note, caution, finding
from konomi.numerics.inference import SIGNIFICANCE
from konomi.numerics.row_means import FEWEST_QUOTED
from konomi.numerics.starts import ENOUGH_REPEATS

CLOSE_BIC = 6.0  # below this, the evidence is short of "strong" on Kass and Raftery's scale
SMALL_SHARE = 0.05
MOST_PREFERENCES, MOST_TRAITS, MOST_PROFILE_FINDINGS = 3, 2, 5
DRAWS = 400


def _headline(verdict: Verdict, shown: int) -> list[Note]:
    """The first sentence is the verdict if that is negative, and otherwise about what is shown."""
    by_count = verdict.by_count
    best, several = int(by_count.index[0]), by_count.drop(1, errors="ignore")
    if several.empty:
        return [finding("latent.showing", shown=shown)]
    if not verdict.beats_chance:
        gap = several.iloc[0] - verdict.one_class
        none = finding("latent.no_segments", second=several.index[0], gap=gap)
        return [none, finding("latent.convenient", shown=shown)] if shown > 1 else [none]
    showing = finding("latent.showing", shown=shown)
    if len(by_count) == 1:
        return [
            showing,
            finding("latent.forced", shown=shown, gap=verdict.one_class - several[best]),
        ]
    if shown != best:
        gap = by_count[shown] - by_count[best]
        kind = "as_good" if gap < CLOSE_BIC and verdict.stands_out(shown) else "not_best"
        return [showing, finding(f"latent.{kind}", shown=shown, best=best, gap=gap)]
    second, gap = by_count.index[1], by_count.iloc[1] - by_count.iloc[0]
    kind = "recommended" if gap >= CLOSE_BIC else "narrow" if second == 1 else "close"
    return [finding(f"latent.{kind}", best=best, second=second, gap=gap)]


def count_findings(selection: pd.DataFrame, verdict: Verdict, shown: int) -> list[Note]:
    notes, best = _headline(verdict, shown), int(verdict.by_count.index[0])
    if len(selection) > 1 and verdict.beats_chance:
        if best == selection["classes"].max():
            notes.append(caution("latent.at_the_top", best=best))
        if "cv_log_likelihood" in selection:
            predicts_best = selection.set_index("classes")["cv_log_likelihood"].idxmax()
            notes.append(finding("latent.cross_validated", best=predicts_best))
    row = selection[selection["classes"] == shown].iloc[0]
    if verdict.stands_out(shown) and row["reached_best"] < ENOUGH_REPEATS:
        counts = {name: int(row[name]) for name in ("reached_best", "starts")}
        notes.append(caution("latent.rarely_reached", shown=shown, **counts))
    if len(stalled := selection["classes"][~selection["converged"]]):
        notes.append(caution("latent.not_converged", classes=list(stalled)))
    return notes


def is_quotable(solution: Solution) -> Bools:
    return np.asarray((solution.posteriors.sum(axis=0) >= FEWEST_QUOTED) | (solution.classes == 1))


def class_findings(tables: ClassTables, choice_shares: pd.DataFrame | None) -> list[Note]:
    solution, names = tables.solution, list(tables.worths.rows)
    notes = []
    for index in map(int, np.flatnonzero(is_quotable(solution))):
        share = solution.shares[index]
        order = np.argsort(-np.nan_to_num(tables.importances[index], nan=2), kind="stable")
        clear = [names[at] for at in order if _has_effect(tables, index, names[at])]
        sentences = _cares_most(tables, index, clear)
        if likes := list(filter(None, (_preference(tables, index, name) for name in clear))):
            sentences.append(say("latent.prefers", likes=likes[:MOST_PREFERENCES]))
        elif not clear:
            sentences.append(say("latent.no_preference"))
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
        sentences = sentences or [say("latent.no_favourite")]
        notes.append(finding("latent.class", number=index + 1, share=share, sentences=sentences))
    if solution.classes > 1:
        notes.append(finding("latent.certainty", share=solution.posteriors.max(axis=1).mean()))
    return notes


def class_cautions(tables: ClassTables) -> list[Note]:
    solution, notes = tables.solution, []
    small = (solution.shares < SMALL_SHARE) | ~is_quotable(solution)
    if small.any() and solution.classes > 1:
        notes.append(caution("latent.small", classes=list(np.flatnonzero(small) + 1)))
    if len(unbounded := np.flatnonzero(np.isnan(tables.measured[0]).any(axis=1))):
        notes.append(caution("latent.unbounded", classes=list(unbounded + 1)))
    return notes


def _has_effect(tables: ClassTables, index: int, name: str) -> bool:
    """Among the levels that have a bound, allowing for every class and attribute."""
    solution, rows = tables.solution, tables.worths.rows[name]
    contrasts = tables.contrasts[index][rows][~np.isnan(tables.measured[0][index, rows])]
    gaps = contrasts[1:] - contrasts[:1]
    gaps = gaps[gaps.any(axis=1)]
    looked_at = solution.classes * len(tables.worths.rows)
    return bool(len(gaps) and solution.of_class(index).wald_p(gaps) * looked_at < SIGNIFICANCE)


def _cares_most(tables: ClassTables, index: int, clear: list[str]) -> list[Message]:
    """`clear` are the attributes with an effect, the most important first."""
    names, importance = list(tables.worths.rows), tables.importances[index]
    if len(names) < 2 or np.isnan(importance).any():
        return []
    first, second = np.argsort(-importance, kind="stable")[:2]
    if names[first] not in clear:
        return []
    draws = tables.solution.of_class(index).draws(DRAWS, 0) @ tables.contrasts[index].T
    ranges = tables.worths.ranges(draws)
    facts = {"name": names[first], "share": importance[first]}
    if np.mean(ranges[:, first] > ranges[:, second]) >= 1 - SIGNIFICANCE / 2:
        return [say("latent.cares_most", **facts)]
    return [say("latent.cares_alike", **facts, second=names[second], other=importance[second])]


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
    # A slope has two points and one comparison, and so have two classes.
    looked_at = sum(
        rows.stop - rows.start if rows.stop - rows.start > 2 else 1 for rows in worths.rows.values()
    ) + (NONE in worths.coding.attributes)
    looked_at *= solution.classes if solution.classes > 2 else 1
    clear_z = ndtri(1 - SIGNIFICANCE / 2 / looked_at)
    gaps = np.where(np.abs(gaps) > clear_z * errors, gaps, 0)
    found = []
    for name, rows in worths.rows.items():
        attribute, row = worths.coding.attributes[name], rows.start + int(gaps[rows].argmax())
        if attribute.levels:
            found.append((gaps[row], say("latent.likes_more", level=_level_name(tables, row))))
        else:
            own = tables.measured[0][index, row]
            kind = "reacts_more" if own > gaps[row] else "reacts_less"
            if own > 0 > own - gaps[row] and own > clear_z * tables.measured[1][index, row]:
                kind = "reacts_otherwise"
            typical = 2 * attribute.deviation / (attribute.high - attribute.low)
            found.append((gaps[row] * typical, say(f"latent.{kind}", name=name)))
    if NONE in worths.coding.attributes:
        found.append(
            (abs(gaps[-1]) / 2, say("latent.none_more" if gaps[-1] > 0 else "latent.none_less"))
        )
    found.sort(key=lambda trait: -trait[0])
    return [message for size, message in found[:MOST_TRAITS] if size > 0]


def profile_findings(
    profiles: pd.DataFrame, tests: pd.DataFrame, posteriors: Floats, shares: Floats
) -> list[Note]:
    """For each variable that clearly differs, the class and category that stand out most."""
    tests = tests.dropna(subset="p_value").sort_values("p_value", kind="stable")
    clear = tests[tests["adjusted_p_value"] < SIGNIFICANCE][:MOST_PROFILE_FINDINGS]
    notes = []
    for name, people, p_value in clear[["variable", "respondents", "adjusted_p_value"]].to_numpy():
        own = profiles[profiles["variable"] == name].dropna(subset="value")
        is_share = own["measure"].iloc[0] == "share"
        members = posteriors.mean(axis=0)[own["class"] - 1] * people
        own = own[
            (members >= FEWEST_QUOTED) & (not is_share or own["overall"] * people >= FEWEST_QUOTED)
        ]
        if own.empty:
            notes.append(finding("latent.profile_differs", name=name, p=p_value))
            continue
        gap = (own["value"] - own["overall"]) * np.sqrt(shares[own["class"] - 1])
        top = own.loc[(gap / np.sqrt(own["overall"]) if is_share else gap.abs()).idxmax()]
        facts = {key: top[key] for key in ("level", "value", "overall")}
        kind = "profile_share" if is_share else "profile_mean"
        notes.append(finding(f"latent.{kind}", name=name, number=top["class"], p=p_value, **facts))
    return notes or [finding("latent.no_profile", names=list(tests["variable"]))] * bool(len(tests))
