"""Respondents who may not have answered in earnest: duplicates, straight-liners and speeders."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from konomi.core.arrays import Bools, Floats, Ints
from konomi.core.messages import say
from konomi.core.result import Contents, View, finding, reading
from konomi.data import cells
from konomi.data.headings import usually_called
from konomi.data.measures import row_labels
from konomi.data.table import Table
from konomi.tables.straight_lining import straight_lining

SURPRISE, TOO_FAST = 5, 1 / 3
UNUSUALLY_FAST = 2.1  # standard deviations of the log of the time, which 2% of people pass


def _seconds(table: Table) -> Floats | None:
    column = usually_called(table.columns, "names.seconds")
    if column and pd.api.types.is_numeric_dtype(table[column]):
        return cells.numbers(table, column, "columns")
    ends = [
        usually_called(table.columns, "names.started"),
        usually_called(table.columns, "names.ended"),
    ]
    if not (ends[0] and ends[1]):
        return None
    # Mixing up day and month moves both ends alike, except across midnight.
    start, end = (
        pd.to_datetime(table[str(c)].astype("str"), format="mixed", errors="coerce", utc=True)
        for c in ends
    )
    seconds = (end - start).dt.total_seconds()
    return seconds.where(seconds >= 0).to_numpy() if (seconds >= 0).any() else None


def _speed_limit(seconds: Floats) -> float:
    """A share of the median time: a third, or less where many people take that little."""
    logs = np.log(seconds[seconds > 0])
    if not len(logs):
        return 0.0
    spread = np.median(np.abs(logs - np.median(logs))) / ndtri(0.75)
    return float(min(TOO_FAST, np.exp(-UNUSUALLY_FAST * spread)))


def _copies(answers: pd.DataFrame) -> Bools:
    """Rows that repeat an earlier one in more detail than chance would, in a table of this size."""
    same = np.array(answers.duplicated() if answers.size else np.zeros(len(answers), bool))
    if not same.any():
        return same
    codes = [column.factorize()[0] + 1 for _, column in answers.items()]
    surprise = -sum(
        np.log(np.bincount(column)[column] / len(column)) * (column > 0) for column in codes
    )
    copies = same & (surprise > 2 * np.log(len(answers)) + SURPRISE)
    # Related answers repeat more easily than that allows for. Then near repeats are common too.
    return np.asarray(copies & ~_one_answer_apart(codes)) if copies.any() else copies


def _one_answer_apart(codes: list[Ints]) -> Bools:
    """Whether another row differs from each in exactly one of these columns."""
    keys = [pd.util.hash_array(column * len(codes) + place) for place, column in enumerate(codes)]
    pattern, wholes = pd.factorize(np.sum(keys, axis=0))
    first = np.unique(pattern, return_index=True)[1]
    near = [pd.Series(wholes - key[first]).duplicated(keep=False) for key in keys]
    return np.asarray(np.any(near, axis=0)[pattern])


def add_quality(contents: Contents, table: Table) -> dict[str, int]:
    """For tables with a row a respondent.

    The table that it adds can be joined to leave them out.
    """
    respondent = table.codebook.respondent
    again = (
        table[respondent]
        .dropna()
        .duplicated()
        .reindex(table.frame.index, fill_value=False)
        .to_numpy()
        if respondent
        else np.zeros(len(table), bool)
    )
    if again.mean() > 0.25:
        return {}
    answers = [c for c in table.columns if c != respondent and c not in table.codebook.metadata]
    is_flat, is_careless = straight_lining(table, answers)
    flags = {"straight_lining": is_careless}
    same = _copies(table.frame[answers]) & ~is_flat
    flags["duplicate"], more = again | same, {}
    if (seconds := _seconds(table)) is not None:
        share = _speed_limit(seconds)
        flags["speeding"] = seconds < share * np.nanmedian(seconds)
        more = {"seconds_taken": seconds}
    stats = {name: int(own.sum()) for name, own in flags.items()}
    for name in filter(stats.get, stats):
        limit = {"share": share} if name == "speeding" else {}
        contents.notes.append(finding(f"describe.{name}", count=stats[name], **limit))
    if excused := int((is_flat & ~is_careless).sum()):
        contents.notes.append(reading("describe.flat_in_earnest", count=excused))
    people = pd.DataFrame(
        {
            "respondent": row_labels(table)[1],
            **flags,
            **more,
            "flagged": np.any(list(flags.values()), axis=0),
        }
    )
    people = (
        people.sort_values("flagged", ascending=False, kind="stable")
        .drop_duplicates("respondent")
        .reset_index(drop=True)
    )
    contents.add_table(
        "respondents",
        people,
        View(say("describe.quality"), say("describe.quality_caption"), "appendix"),
    )
    return {f"{name}_respondents": count for name, count in stats.items()}
