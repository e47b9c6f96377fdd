import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

import konomi as ko
from tests.support import best_worst, refused, text_of

SETS, TRUTH = best_worst()
KEYS = ["respondent", "set"]


def by_item(fit, table="scores"):
    return fit.tables[table].set_index("item").sort_index()


def pooled(frame, **options):
    return ko.maxdiff(frame, method="logit", **options)


def test_the_pooled_logit_matches_a_plain_likelihood():
    items, values = (SETS[column].to_numpy().reshape(-1, 4) for column in ("item", "value"))

    def loss(free):
        utility = np.append(0, free)[items - 1]
        return (
            -(utility * values).sum()
            + (logsumexp(utility, axis=1) + logsumexp(-utility, axis=1)).sum()
        )

    best, fit = minimize(loss, np.zeros(7)), pooled(SETS)
    centred = np.append(0, best.x) - best.x.sum() / 8
    chances = np.exp(centred) / (np.exp(centred) + 3)
    assert fit.stats["log_likelihood"] == pytest.approx(-best.fun, abs=1e-5)
    assert list(by_item(fit)["utility"]) == pytest.approx(centred, abs=1e-4)
    assert list(by_item(fit)["score"]) == pytest.approx(100 * chances / chances.sum(), abs=1e-3)
    assert (fit.stats["tasks"], fit.stats["rows"]) == (960, 3840)


def test_the_published_values(shared):
    fit = pooled(
        shared / "choice/maxdiff_issues.csv",
        respondent="id",
        task="block",
        item="issue",
        choice="value",
    )
    counts = by_item(fit, "counts").loc[["healthcare", "economy", "biasmedia"], ["best", "worst"]]
    assert fit.stats["log_likelihood"] == pytest.approx(-11280.718, abs=1e-3)
    assert counts.to_numpy().tolist() == [[731, 125], [634, 119], [124, 808]]


@pytest.mark.parametrize("options", [{}, {"method": "counts"}, {"method": "logit"}, {"classes": 2}])
def test_scores_total_100_and_do_not_depend_on_the_reference(options):
    fit = ko.maxdiff(SETS, **options)
    scores = by_item(fit)
    assert scores["score"].sum() == pytest.approx(100)
    assert ((scores["low"] < scores["score"]) & (scores["score"] < scores["high"])).all()
    assert np.corrcoef(scores["utility"], TRUTH.mean(axis=0))[0, 1] > 0.99
    flipped = by_item(ko.maxdiff(SETS.eval("item = 9 - item"), **options))["score"][::-1]
    assert list(flipped) == pytest.approx(list(scores["score"]), abs=1e-3 if options else 0.3)


def test_hierarchical_bayes_recovers_each_person_and_flags_guessers():
    frame = SETS.copy()
    guesses = np.random.default_rng(0).permuted(np.tile([1, -1, 0, 0], (160, 1)), axis=1)
    frame.loc[frame["respondent"] > 100, "value"] = guesses.ravel()
    fit = ko.maxdiff(frame)
    found = fit.tables["individual_part_worths"].to_numpy()[:100, 1:]
    assert (
        np.corrcoef(found.ravel(), (TRUTH - TRUTH.mean(axis=1, keepdims=True))[:100].ravel())[0, 1]
        > 0.85
    )
    scores = fit.tables["individual_scores"].iloc[:, 1:]
    assert list(scores.sum(axis=1)) == pytest.approx([100] * 120)
    assert list(scores.mean()) == pytest.approx(list(by_item(fit)["score"]), abs=1e-3)
    flagged = fit.tables["respondents"]["flagged"]
    assert flagged[100:].mean() >= 0.6 and flagged[:100].mean() <= 0.05


def test_latent_classes_find_opposite_tastes():
    frame = SETS.copy()
    frame.loc[frame["respondent"] > 80, "value"] *= -1
    fit = ko.maxdiff(frame, classes="1-3")
    scores = fit.tables["class_scores"]
    assert fit.stats["classes"] in (2, 3)
    assert {"1", "8"} <= set(scores.loc[scores.groupby("class")["score"].idxmax(), "item"])
    assert ko.describe(frame, respondents=fit, where="class=1").stats["rows"] < len(frame)


def picks(column):
    marked = {
        side: SETS[SETS["value"] == mark].set_index(KEYS)[column]
        for side, mark in (("best", 1), ("worst", -1))
    }
    return pd.DataFrame(marked)


def wide_items(index=KEYS):
    return SETS.pivot(index=index, columns="position", values="item").add_prefix("item")


def one_row_each(column, name):
    frame = picks(column).unstack()
    frame.columns = [name.format(side=side, letter=side[0], n=n) for side, n in frame.columns]
    return frame.reset_index().assign(version=lambda f: f["respondent"])


DESIGN = SETS.drop(columns="value").rename(columns={"respondent": "version"})
WIDE_DESIGN = wide_items().reset_index().rename(columns={"respondent": "Version", "set": "Set"})
LAYOUTS = {
    "shuffled": lambda: (SETS.sample(frac=1, random_state=0), {}),
    "words": lambda: (SETS.assign(value=SETS["value"].map({1: "ベスト", -1: "Worst"})), {}),
    "two marks": lambda: (
        SETS.assign(best=SETS["value"] == 1, worst=SETS["value"] == -1).drop(columns="value"),
        {},
    ),
    "names on every row": lambda: (SETS.drop(columns="value").join(picks("item"), on=KEYS), {}),
    "wide items": lambda: (wide_items().join(picks("item")).reset_index(), {}),
    "wide positions": lambda: (wide_items().join(picks("position")).reset_index(), {}),
    "design": lambda: (one_row_each("position", "{side}{n}"), {"design": DESIGN}),
    "Sawtooth": lambda: (one_row_each("item", "MD_{n}_{letter}"), {"design": WIDE_DESIGN}),
    "patterns": lambda: (
        one_row_each("item", "{letter}q{n}"),
        {"design": DESIGN, "best": "bq*", "worst": "wq*"},
    ),
    "design, a row a set": lambda: (
        picks("item").reset_index().eval("version = respondent"),
        {"design": DESIGN},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same(layout):
    frame, options = LAYOUTS[layout]()
    pd.testing.assert_frame_equal(by_item(pooled(frame, **options)), by_item(pooled(SETS)))


def test_items_get_their_names():
    names = pd.DataFrame({"number": range(1, 9), "text": list("ABCDEFGH")})
    for levels in (names, names[["text"]]):
        fit = pooled(one_row_each("item", "{side}{n}"), design=DESIGN, levels=levels)
        assert list(fit.tables["scores"]["item"][:2]) == ["H", "G"]


def test_an_unbalanced_design_misleads_counts_but_not_the_logit():
    frame = best_worst(900, spread=0)[0]
    items = frame.groupby(KEYS)["item"]
    frame = frame[
        ~frame["item"].eq(4).groupby([frame[k] for k in KEYS]).transform("any")
        | (items.transform("min") == 4)
    ]
    logit, counts = (by_item(ko.maxdiff(frame, method=m))["utility"] for m in ("logit", "counts"))
    assert logit["4"] > logit["3"] > counts["4"]


def test_direct_anchoring_recovers_the_threshold():
    frame, truth = best_worst(300)
    yes = (truth - 0.3 + np.random.default_rng(1).logistic(size=truth.shape) > 0).astype(int)
    columns = pd.DataFrame(yes, columns=[f"must_{n}" for n in range(1, 9)]).assign(
        respondent=range(1, 301)
    )
    fit = ko.maxdiff(frame, respondents=columns, anchor="must", holdout=1)
    table = by_item(fit, "anchored")
    assert table["over_anchor"].mean() == pytest.approx(0.2, abs=0.12)
    assert list(table["above_anchor"]) == pytest.approx((truth > 0.3).mean(axis=0), abs=0.09)
    assert (fit.stats["tasks"], fit.stats["holdout_tasks"]) == (2100, 600)
    beside = frame.assign(must=yes[frame["respondent"] - 1, frame["item"] - 1])
    assert by_item(pooled(beside, anchor="must"), "anchored")[
        "over_anchor"
    ].mean() == pytest.approx(0.2, abs=0.12)


@pytest.mark.parametrize("threshold", [-0.5, 1.2])
def test_dual_response_anchoring_recovers_the_threshold(threshold):
    """Each set is one noisy ranking of its items and the threshold."""
    (frame, truth), random = best_worst(300), np.random.default_rng(2)
    own = truth[frame["respondent"] - 1, frame["item"] - 1].reshape(-1, 4)
    felt = own + random.normal(0, 1.28, own.shape)
    above = (felt > threshold + random.normal(0, 1.28, (len(own), 1))).sum(axis=1)
    frame["value"] = (
        (felt == felt.max(axis=1, keepdims=True)) * 1 - (felt == felt.min(axis=1, keepdims=True))
    ).ravel()
    frame["important"] = np.select(
        [above == 4, above == 0], ["All of these", "None"], "some"
    ).repeat(4)
    fit = ko.maxdiff(frame, dual_anchor="important")
    table = by_item(fit, "anchored")
    assert np.interp(0, table["over_anchor"], truth.mean(axis=0)) == pytest.approx(
        threshold, abs=0.15
    )
    assert by_item(fit, "counts")["best"].sum() == 2400
    assert (table["anchored_score"] > 100).sum() >= (table["over_anchor"] > 0).sum()


def test_best_only_and_pairs():
    assert "only the best choices" in text_of(
        pooled(SETS.assign(value=SETS["value"].clip(lower=0)))
    )
    pairs = best_worst(size=2)[0]
    chosen = pairs.assign(chosen=pairs["value"].clip(lower=0))
    expected = ko.logit(chosen, alternative="item", choice="chosen", ignore="value,position")
    assert pooled(pairs).stats["log_likelihood"] == pytest.approx(expected.stats["log_likelihood"])


def changed(row, **cells):
    frame = SETS.astype(object)
    for column, value in cells.items():
        frame.loc[row, column] = value
    return frame


BLANK, BEST = (int(np.argmax(SETS["value"] == mark)) for mark in (0, 1))


@pytest.mark.parametrize(
    ("frame", "options", "fragment"),
    [
        (changed(BLANK, value=1), {}, "more than one item is marked as best"),
        (changed(BLANK, value=2), {}, "holds “2”"),
        (changed(BEST, value=0), {}, "--skip-unanswered"),
        (changed(1, item=SETS["item"][0]), {}, "twice"),
        (SETS.assign(item=SETS["item"] + 10 * (SETS["set"] > 4)), {}, "No set connects"),
        (SETS.drop(columns="item"), {}, "--item"),
        (SETS.drop(columns="value"), {}, "--best and --worst"),
        (
            wide_items().join(picks("item")).eval("worst = best").reset_index(),
            {},
            "both best and worst",
        ),
        (
            wide_items().join(picks("item")).assign(worst=99).reset_index(),
            {},
            "neither an item nor a position",
        ),
        (SETS, {"classes": 2}, "--classes needs --method “latent-class”"),
        (SETS.assign(must=1), {"anchor": "must"}, "all the same"),
    ],
)
def test_bad_input_is_named(frame, options, fragment):
    with refused(fragment):
        pooled(frame, **options)


def test_the_first_of_equal_items_is_not_called_a_winner():
    frame = best_worst(200, items=8, spread=0)[0]
    # Each person's items get new names, of which the best three are dealt at random.
    names = np.tile(np.arange(1, 9), (200, 1))
    names[:, 5:] = np.random.default_rng(0).permuted(names[:, 5:], axis=1)
    tied = ko.maxdiff(
        frame.assign(item=names[frame["respondent"] - 1, frame["item"] - 1]), method="counts"
    )
    first, expected = tied.notes_of("finding")[:2]
    assert (first.message.id, tied.stats["beats_chance"]) == ("maxdiff.joint_lead", True)
    assert "In a new sample" in str(expected)
    names = np.random.default_rng(0).permuted(names, axis=1)
    alike = ko.maxdiff(
        frame.assign(item=names[frame["respondent"] - 1, frame["item"] - 1]), method="counts"
    )
    assert [note.message.id for note in alike.notes_of("finding")] == ["maxdiff.nothing_clear"]
    assert alike.stats["beats_chance"] is False


def test_careful_people_are_seldom_flagged():
    fit = ko.maxdiff(best_worst(150)[0], iterations=200)
    assert fit.stats["flagged"] <= 0.05 * 150
