"""The pictures of a latent class result."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from konomi.choice.latent.tables import OK, ClassTables
from konomi.core.figures import Bars, Figure, HeatMap, Lines, Series, values_of
from konomi.core.messages import Message, say
from konomi.numerics.inference import SIGNIFICANCE

MOST_PROFILE_ROWS = 60


def class_names(shares: np.ndarray) -> list[Message]:
    return [
        say("word.class_with_share", number=n, share=share) for n, share in enumerate(shares, 1)
    ]


def _bars(
    name: Message, values: np.ndarray, errors: np.ndarray, remarks: tuple[Message | str, ...] = ()
) -> Series:
    margin = ndtri(1 - SIGNIFICANCE / 2) * errors
    return replace(
        Series.with_intervals(name, values, values - margin, values + margin), remarks=remarks
    )


def class_figures(tables: ClassTables, found: dict[str, pd.DataFrame]) -> dict[str, Figure]:
    shares, names = found["shares"], class_names(tables.solution.shares)
    figures: dict[str, Figure] = {}
    if len(names) > 1:
        figures["shares"] = Bars(
            title=say("latent.shares"),
            caption=say("latent.shares_caption"),
            labels=tuple(say("word.class", number=number) for number in shares["class"]),
            series=(
                _bars(
                    say("column.share"), shares["share"].to_numpy(), shares["std_error"].to_numpy()
                ),
            ),
            style="0%",
        )
    if len(tables.worths.rows) > 1:
        figures["importance"] = HeatMap(
            title=say("latent.importance"),
            caption=say("latent.importance_caption"),
            labels=tuple(tables.worths.rows),
            series=tuple(
                Series(
                    name,
                    values_of(own),
                    remarks=tuple(say("status.unbounded") if np.isnan(v) else "" for v in own),
                )
                for name, own in zip(names, tables.importances, strict=True)
            ),
            style="0%",
        )
    figures["part_worths"] = Bars(
        title=say("latent.part_worths"),
        caption=say("latent.part_worths_caption"),
        labels=tuple(tables.worths.labels["level"]),
        groups=tuple(tables.worths.labels["attribute"]),
        scale_by_group=True,
        series=tuple(
            _bars(
                name, values, errors, tuple("" if s == OK else say(f"status.{s}") for s in statuses)
            )
            for name, values, errors, statuses in zip(
                names, *tables.measured, tables.statuses, strict=True
            )
        ),
    )
    if "choice_shares" in found:
        by_class = found["choice_shares"].groupby("class")
        figures["choice_shares"] = HeatMap(
            title=say("latent.choice_shares"),
            caption=say("latent.choice_shares_caption"),
            labels=tuple(by_class.get_group(1)["alternative"]),
            series=tuple(
                Series(name, values_of(own["share"]))
                for name, (_, own) in zip(names, by_class, strict=True)
            ),
            style="0%",
        )
    if "profiles" in found:
        figures |= _profiles(found["profiles"], found["profile_tests"], names)
    return figures


def _profiles(
    profiles: pd.DataFrame, tests: pd.DataFrame, names: list[Message]
) -> dict[str, Figure]:
    """The categorical variables that differ most between the classes."""
    shares = profiles[profiles["measure"] == "share"]
    rows = shares[shares["class"] == 1]["variable"].value_counts()
    ranked = rows.reindex(tests.sort_values("p_value", kind="stable")["variable"]).dropna()
    shares = shares[shares["variable"].isin(ranked.index[ranked.cumsum() <= MOST_PROFILE_ROWS])]
    if shares.empty:
        return {}
    by_class = [own for _, own in shares.groupby("class")]
    series = [
        Series(name, values_of(own["value"])) for name, own in zip(names, by_class, strict=True)
    ]
    figure = HeatMap(
        title=say("latent.profiles"),
        caption=say("latent.profiles_figure_caption"),
        labels=tuple(by_class[0]["level"]),
        groups=tuple(by_class[0]["variable"]),
        series=(Series(say("word.everyone"), values_of(by_class[0]["overall"])), *series),
        style="0%",
    )
    return {"profiles": figure}


def selection_figures(selection: pd.DataFrame, recommended: int) -> dict[str, Figure]:
    def lines(name: str, columns: list[str], style: str) -> Lines:
        return Lines(
            title=say(f"latent.{name}"),
            caption=say(f"latent.{name}_caption"),
            x=tuple(map(float, selection["classes"])),
            x_label=say("column.classes"),
            series=tuple(
                Series(say(f"column.{column}"), values_of(selection[column])) for column in columns
            ),
            marked=recommended,
            marked_label=say("column.recommended"),
            style=style,
        )

    if len(selection) == 1:
        return {}
    # The adjusted BIC is on a scale of its own, and it alone decides.
    figures: dict[str, Figure] = {
        "criteria": lines("adjusted_bic", ["adjusted_bic"], "0f")
        if "adjusted_bic" in selection
        else lines("criteria", ["bic", "caic", "aic"], "0f"),
        "entropy": lines("entropy", ["entropy"], "2f"),
    }
    if "cv_log_likelihood" in selection:
        figures["cross_validation"] = lines("cross_validation", ["cv_log_likelihood"], "0f")
    return figures
