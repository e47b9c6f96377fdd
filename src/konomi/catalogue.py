"""The list of analyses, from which the Python names and the command line are derived.

It holds only strings, so reading it imports no method.
"""

from pkgutil import resolve_name as resolve
from typing import Literal, NamedTuple

__all__ = ["ANALYSES", "TOPICS", "Entry", "InputKind", "resolve"]


class InputKind(NamedTuple):
    """What an analysis takes: the function that reads it, and the dataclass of reading options."""

    reader: str
    options: str


TABLE = InputKind("konomi.data.read:read_table", "konomi.data.options:TableOptions")
CHOICES = InputKind("konomi.choice.read:read_choices", "konomi.choice.options:ChoiceOptions")
MANY_CHOICES = InputKind("konomi.choice.parted.read:read_in_parts", CHOICES.options)
MAXDIFF = InputKind(
    "konomi.choice.maxdiff.read:read_maxdiff", "konomi.choice.maxdiff.options:MaxDiffOptions"
)
CARDS = InputKind("konomi.ratings.read:read_cards", "konomi.ratings.options:CardOptions")
PICKS = InputKind("konomi.market.maxdiff_picks:read_picks", TABLE.options)
STUDY = InputKind("konomi.designs.request:read_request", "konomi.designs.request:DesignOptions")
MODEL = InputKind("konomi.market.simulator:read_model", "konomi.market.simulator:MarketOptions")
PLAN = InputKind("konomi.spec.study:read_study", "konomi.core.options:Options")
STORE = InputKind("konomi.survey.export:read_store", "konomi.survey.export:StoreOptions")
RESULT = InputKind("konomi.core.result:read_result", "konomi.core.options:Options")


class Entry(NamedTuple):
    function: str
    takes: InputKind
    writes: str = ""  # the end of the name of what its command writes when no output is asked for
    weights: Literal["any", "named", "none"] = "any"  # which of a table's weights it applies

    @property
    def name(self) -> str:
        return self.function.partition(":")[2]

    @property
    def summary(self) -> str:
        """The id of the message that says what question the analysis answers."""
        return f"catalogue.{self.name}"


TOPICS = {
    "look": (
        Entry("konomi.tables.describe:describe", TABLE, weights="none"),
        Entry("konomi.tables.codebook:codebook", TABLE, weights="none"),
        Entry("konomi.drivers.crosstab:crosstab", TABLE),
        Entry("konomi.drivers.associations:associations", TABLE),
        Entry("konomi.drivers.raking:rake", TABLE),
    ),
    "target": (
        Entry("konomi.segments.tree:tree", TABLE),
        Entry("konomi.segments.cluster:cluster", TABLE),
        Entry("konomi.segments.latent_structure:latent_structure", TABLE),
    ),
    "features": (
        Entry("konomi.ratings.analysis:conjoint", CARDS),
        Entry("konomi.choice.logit:logit", MANY_CHOICES),
        Entry("konomi.choice.latent.analysis:latent_class", MANY_CHOICES),
        Entry("konomi.choice.bayes.analysis:hierarchical_bayes", CHOICES),
        Entry("konomi.choice.mixed.analysis:mixed_logit", MANY_CHOICES),
        Entry("konomi.choice.maxdiff.analysis:maxdiff", MAXDIFF),
        Entry("konomi.choice.compare:compare", CHOICES),
    ),
    "market": (
        Entry("konomi.market.simulate:simulate", MODEL),
        Entry("konomi.market.ideal:ideal_product", MODEL),
        Entry("konomi.choice.predict:predict", RESULT),
        Entry("konomi.market.turf:turf", PICKS),
        Entry("konomi.market.confirm:confirm", TABLE),
    ),
    "maps": (
        Entry("konomi.maps.positioning:positioning", TABLE),
        Entry("konomi.maps.pca:pca", TABLE),
        Entry("konomi.maps.factors:factor_analysis", TABLE),
        Entry("konomi.maps.correspondence:correspondence", TABLE),
        Entry("konomi.maps.mdpref:mdpref", TABLE, weights="none"),
        Entry("konomi.maps.unfolding:unfolding", TABLE, weights="none"),
        Entry("konomi.maps.mds:mds", TABLE, weights="named"),
        Entry("konomi.maps.indscal:indscal", TABLE, weights="none"),
        Entry("konomi.maps.prefmap:prefmap", RESULT),
        Entry("konomi.maps.place:place", RESULT),
    ),
    "drivers": (
        Entry("konomi.drivers.regression:regression", TABLE),
        Entry("konomi.drivers.odds:logistic_regression", TABLE),
        Entry("konomi.drivers.odds:ordinal_regression", TABLE),
        Entry("konomi.drivers.anova:anova", TABLE),
        Entry("konomi.drivers.manova:manova", TABLE),
        Entry("konomi.drivers.discriminant:discriminant", TABLE),
        Entry("konomi.drivers.quantification:quantification_1", TABLE),
        Entry("konomi.drivers.quantification:quantification_2", TABLE),
        Entry("konomi.drivers.quantified_patterns:quantification_3", TABLE),
        Entry("konomi.drivers.quantified_patterns:quantification_4", TABLE, weights="none"),
    ),
    "scales": (
        Entry("konomi.scales.likert:likert", TABLE),
        Entry("konomi.scales.differential:semantic_differential", TABLE),
        Entry("konomi.scales.thurstone:thurstone", TABLE, weights="none"),
        Entry("konomi.scales.guttman:guttman", TABLE),
        Entry("konomi.scales.laddering:laddering", TABLE, weights="none"),
    ),
    "study": (
        Entry("konomi.designs.analysis:design", STUDY),
        Entry("konomi.designs.check:check_design", TABLE, weights="none"),
        Entry("konomi.study.analysis:run", PLAN, ".html"),
        Entry("konomi.survey.export:export", STORE, "-answers"),
    ),
}
ANALYSES = {entry.name: entry for entries in TOPICS.values() for entry in entries}
