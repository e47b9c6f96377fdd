"""`predict`: a saved model, applied to new tasks or rows."""

from typing import Annotated, Any

from konomi.choice.result import ChoiceResult
from konomi.core.analysis import analysis
from konomi.core.errors import KonomiError
from konomi.core.figures import Bars, Series, values_of
from konomi.core.messages import say
from konomi.core.options import FILE, FLAG
from konomi.core.result import Contents, Result, View, caution, finding, reading
from konomi.data.scoring import ScoringResult, scored
from konomi.data.sources import open_table


@analysis
def predict(
    fit: Result,
    *,
    tasks: Annotated[Any, FILE] = None,
    rows: Annotated[Any, FILE] = None,
    with_none: Annotated[bool | None, FLAG] = None,
    individual: Annotated[bool, FLAG] = False,
) -> Result:
    """Choice probabilities and shares for new tasks, as a result that can be reported."""
    new = rows if tasks is None else tasks
    if new is None:
        name = "rows" if isinstance(fit, ScoringResult) else "tasks"
        raise KonomiError("error.missing_option", name, option=f"--{name}")
    if isinstance(fit, ScoringResult):
        return scored(fit, new)
    if not isinstance(fit, ChoiceResult):
        raise KonomiError("choice.not_a_choice_model", analysis=fit.provenance.analysis)
    table = open_table(new)
    predictions = fit.predict(table, none=with_none, individual=individual)
    count = round(predictions["probability"].sum())
    by_alternative = predictions.groupby("alternative", sort=False)["probability"].sum() / count
    shares = by_alternative.rename("share").reset_index()

    contents = Contents()
    verdict = {name: fit.stats[name] for name in ("beats_chance",) if name in fit.stats}
    if not all(verdict.values()):
        contents.notes.append(finding("choice.predicted_from_noise"))
    leader = shares.loc[shares["share"].idxmax()]
    contents.notes.append(
        finding(
            "choice.predicted_leader",
            name=leader["alternative"],
            share=leader["share"],
            tasks=count,
        )
    )
    if outside := predictions["extrapolated"].sum():
        contents.notes.append(caution("choice.extrapolated", count=outside))
    contents.notes.append(reading("choice.predicted_with", title=fit.title))
    title = say("choice.predicted_shares")
    series = Series(say("column.share"), values_of(shares["share"]))
    contents.figures["shares"] = Bars(
        title=title, labels=(*shares["alternative"],), series=(series,), style="1%"
    )
    contents.add_table("shares", shares, View(title, place="summary"))
    view = View(say("choice.predictions"), place="appendix", styles={"task": "id"})
    contents.add_table("predictions", predictions, view)
    stats = {"tasks": count, "rows": len(predictions), **verdict}
    return Result(title=title, stats=stats, **contents.fields(table.notes))
