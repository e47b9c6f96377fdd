"""Which finding heads the slide of each figure or table."""

from fnmatch import fnmatchcase

from konomi.core.figures import Bars, Figure, HeatMap, Stacks
from konomi.core.messages import Label, say
from konomi.core.numbers import format_number
from konomi.core.result import Note, Result

OF_GROUPS = ("means", "interaction_", "category_scores")
# For each name, the findings that it bears out, the most telling first.
SHOWS = {
    "importance": "population.alike_in_importance logit.matter* logit.nothing_clear "
    "logit.untested population.divides model.*_driver tree.first_split tree.first_split_only "
    "logit.only_interactions population.of_means",
    "part_worths": "logit.wins population.wins logit.joint_lead *.lower *.higher "
    "logit.wins_only logit.levels_differ population.wins_* population.tied* "
    "population.assumed_*",
    "class_part_worths": "conjoint.segments conjoint.convenient conjoint.as_asked",
    "coefficients": "logit.fit model.explains* odds.hits groups.apart mixed.differ mixed.differ_in",
    "distributions": "population.split* describe.size",
    "shares": "ideal.no_profit market.no_effects latent.no_segments market.leads market.alone "
    "market.level ideal.best confirm.wins confirm.loses confirm.unclear choice.predicted_leader "
    "latent.recommended correspondence.shows latent.narrow latent.close latent.showing "
    "ideal.best* ideal.lucky* confirm.behind confirm.unanimous",
    "shares_*": "tables.differs* tables.alike tables.untestable tables.commonest*",
    "sensitivity": "market.*lever",
    "revenue": "market.peak market.no_peak market.peak_at_end",
    "source": "market.takes_from",
    "finalists": "ideal.close ideal.clear",
    "map": "map.no_preferences mds.chance_* correspondence.chance ladder.chance "
    "map.first_choice map.best_liked map.no_favourite positioning.points* map.judges_fit "
    "map.property* map.placed correspondence.pairs groups.nothing_tells groups.apart* "
    "hayashi.second likert.nearest ladder.commonest map.judges_* map.no_property mds.most_alike "
    "correspondence.no_pa* correspondence.needs_base ladder.commonest_close",
    "drivers": "positioning.candidates",
    "positions": "positioning.alike positioning.closest positioning.differ",
    "open_space": "open.expected open.unclear open.too_few",
    "loadings": "map.*_explain map.*_end map.both_ends",
    "loading_plot": "map.*_end map.both_ends",
    "scree": "map.parallel map.rules map.no_structure map.no_structure_yet",
    "shepard": "mds.good mds.fair mds.rough mds.poor",
    "weights": "mds.weights_differ mds.same_weights",
    "scores": "maxdiff.wins maxdiff.joint_lead maxdiff.nothing_clear likert.level likert.total",
    "counts": "maxdiff.above",
    "hit_rates": "holdout.none_predicts holdout.best holdout.simplest holdout.joint_best",
    "portfolios": "turf.alike turf.best turf.only",
    "power": "design.advised",
    "balance": "design.*balanced",
    "strength": "tables.goes_with* model.curved",
    "margins": "tables.weights_cost",
    "tests": "tables.clear_count tables.none_clear anova.*jointly*",
    "tree": "tree.convenient tree.best tree.none",
    "segments": "tree.next tree.worst",
    "profiles": "likert.alike likert.no_image cluster.traits likert.seen_as cluster.slice "
    "likert.differ",
    "dendrogram": "cluster.missed cluster.none cluster.as_asked cluster.found",
    "selection": "cluster.none structure.one structure.faint cluster.found structure.found "
    "latent.certainty cluster.as_asked",
    "probabilities": "structure.convenient structure.as_asked structure.one_as_asked "
    "structure.traits",
    "means": "anova.highest* model.without_rare anova.no_highest",
    "anova": "anova.nothing_clear anova.matters anova.interacts anova.unclear",
    "effects": "odds.explains_nothing odds.only_together odds.number odds.level odds.no_pair "
    "odds.crossed odds.interaction",
    "fitted": "model.explains* hayashi.first",
    "confusion": "groups.hits*",
    "category_scores": "correspondence.no_pattern hayashi.item hayashi.third",
    "items": "likert.chance likert.wrongly_reversed likert.good likert.fair likert.poor "
    "attitude.rungs hayashi.item",
    "statements": "attitude.no_order attitude.chosen",
    "scalogram": "attitude.opposed_items attitude.unrelated attitude.*ladder",
    "slips": "design.slips",
    "respondents": "bayes.guessers",
}


def headlines_of(result: Result) -> dict[str, Label]:
    """Each finding is used once. A figure with none states its own extremes.

    It does not where they may be chance, or those of a few people.
    """
    unused: list[Note] = list(result.notes_of("finding"))
    found: dict[str, Label] = {}
    may_rank = result.stats.get("beats_chance", True)
    ranked = [name for name in result.figures if not name.startswith(OF_GROUPS)]
    for name in dict.fromkeys([*result.figures, *result.tables]):
        wanted = SHOWS.get(name) or SHOWS.get(name.rstrip("0123456789") + "*", "")
        note = next(
            (n for pattern in wanted.split() for n in unused if fnmatchcase(n.message.id, pattern)),
            None,
        )
        if note:
            unused.remove(note)
            found[name] = note.message
        elif may_rank and name in ranked and (own := _extremes(result.figures[name])):
            found[name] = own
    return found


def _extremes(figure: Figure) -> Label | None:
    if not isinstance(figure, Bars | HeatMap | Stacks):
        return None
    groups = getattr(figure, "groups", ())
    cells = [
        (value, (*groups[at : at + 1], label, *[own.name] * (len(figure.series) > 1)))
        for own in figure.series
        for at, (label, value) in enumerate(zip(figure.labels, own.values, strict=True))
        if value is not None
    ]
    if len({value for value, _ in cells}) < 2:
        return None
    (top, high), (bottom, low) = (pick(cells, key=lambda cell: cell[0]) for pick in (max, min))
    return say(
        "report.extremes",
        high=high,
        low=low,
        top=format_number(top, figure.style),
        bottom=format_number(bottom, figure.style),
    )
