"""What matters to respondents who have part-worths of their own."""

from collections.abc import Mapping

import numpy as np

from konomi.choice.evidence import adjusted, effect_p_values
from konomi.choice.findings import Effect, attribute_finding, importance_findings, range_notes
from konomi.choice.part_worths import PartWorths
from konomi.choice.worth_tables import Importance, add_importance, add_part_worths
from konomi.core.messages import say
from konomi.core.result import Contents, finding
from konomi.numerics.inference import SIGNIFICANCE, Estimate

# The mean effects have the usual level to themselves, so other evidence must be this much stronger.
SIDE_TESTS = 5


def add_personal_findings(
    contents: Contents,
    worths: PartWorths,
    estimate: Estimate,
    effect: Effect,
    importance: Importance,
    differ_p_values: Mapping[str, float],
) -> tuple[bool, list[str]]:
    """Returns the verdict, and the attributes on which people clearly differ."""
    found, names = estimate.of(worths.contrasts), list(worths.rows)
    raw = effect_p_values(worths.coding, estimate)
    on_average = adjusted(raw)
    differ = {name: min(SIDE_TESTS * p, 1) for name, p in adjusted(differ_p_values).items()}
    is_unclear = [min(raw[name], differ_p_values[name]) >= SIGNIFICANCE for name in names]
    table, draws = add_importance(
        contents,
        worths,
        found.estimate,
        importance.allowing_none(is_unclear),
        is_personal=True,
        adjusted_p_value=[on_average[name] for name in names],
        differ_adjusted_p_value=np.array([differ[name] for name in names], float),
    )
    dividing = [name for name in names if differ[name] < SIGNIFICANCE]
    clear = [name for name, p in on_average.items() if p < SIGNIFICANCE or name in dividing]
    contents.notes += importance_findings(table, draws, clear, dividing)
    contents.notes += [
        finding("conjoint.cancels", name=name)
        if name in dividing and on_average[name] >= SIGNIFICANCE
        else attribute_finding(worths, name, estimate, effect, on_average[name])
        for name in table["attribute"]
    ]
    contents.notes += range_notes(worths.coding)
    add_part_worths(contents, worths, found, say("word.part_worths"))
    return bool(clear), dividing
