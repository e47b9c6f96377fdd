import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import konomi as ko
from konomi.numerics.ordinal import fit_ordinal
from tests.support import REFERENCE, estimates, rated_cards, refused, text_of

R = json.loads((REFERENCE / "conjoint.json").read_text())
LONG = pd.read_csv(REFERENCE / "simulated_ratings.csv")
CARDS, RATINGS, TRUTH = rated_cards()
RANKS = (
    RATINGS.set_index("respondent")
    .rank(axis=1, ascending=False, method="first")
    .astype(int)
    .reset_index()
)


def apartment(answers, **options):
    return ko.conjoint(f"example:apartment_{answers}", cards="example:apartment_cards", **options)


def worths(fit, column="part_worth", table="part_worths"):
    return fit.tables[table].set_index("level")[column]


@pytest.mark.parametrize(
    ("answers", "options", "expected", "stats"),
    [
        ("ratings", {}, [0.5625, 0.1875, 0.0625], {"intercept": 5.1875, "r_squared": 0.3085}),
        (
            "ratings",
            {"method": "ordinal-logit"},
            [1.0657, 0.4387, 0.0560],
            {"log_likelihood": -20.5727},
        ),
        ("ranks", {"response": "rank"}, [0.5923, 0.4537, 0.2143], {"log_likelihood": -10.4264}),
        ("ranks", {"response": "rank", "method": "least-squares"}, [0.5, 0.375, 0.125], {}),
        (
            "ranks",
            {"response": "rank", "method": "ordinal-logit"},
            [0.9196, 0.6521, 0.2276],
            {"log_likelihood": -19.3662},
        ),
        ("pairs", {}, [0.2611, 0.5605, 0.1497], {"log_likelihood": -9.6422}),
    ],
)
def test_the_apartment_example(answers, options, expected, stats):
    fit = apartment(answers, **options)
    assert list(worths(fit)[["3500万円未満", "5分未満", "あり"]]) == pytest.approx(
        expected, abs=1e-4
    )
    assert {name: fit.stats[name] for name in stats} == pytest.approx(stats, abs=1e-4)


def test_both_kinds_of_importance_and_no_individual_r_squared_when_saturated():
    fit = apartment("ratings")
    table = fit.tables["importance"]
    assert list(table["importance"]) == pytest.approx([0.411, 0.399, 0.190], abs=5e-4)
    assert list(table["importance_of_means"]) == pytest.approx([0.231, 0.692, 0.077], abs=5e-4)
    assert list(fit.tables["summary"]) == [
        "attribute",
        "level",
        "part_worth",
        "importance",
        "variance_share",
    ]
    assert fit.tables["respondents"]["r_squared"].isna().all()
    assert fit.stats["mean_r_squared"] is None


def test_tea_journey_and_tyre(shared):
    tea, journey, tyre = (
        ko.conjoint(
            shared / f"conjoint/{name}_ratings.csv", cards=shared / f"conjoint/{name}_cards.csv"
        )
        for name in ("tea", "journey", "tyre")
    )
    levels = ["low", "medium", "black", "green", "bags", "granulated", "yes"]
    published = [0.24023, -0.14311, 0.61489, 0.03489, 0.13689, -0.88977, 0.41078]
    assert [tea.stats["intercept"], *worths(tea)[levels]] == pytest.approx(
        [3.55336, *published], abs=1e-5
    )
    assert journey.stats["intercept"] == pytest.approx(4.979371, abs=1e-6)
    importance = journey.tables["importance"].set_index("attribute")["mean_importance"]
    assert list(importance[["purpose", "form", "season", "accommodation"]]) == pytest.approx(
        [0.3862, 0.1330, 0.1397, 0.3411], abs=1e-4
    )
    assert (tyre.stats["cards"], tyre.tables["individual_part_worths"]["respondent"][0]) == (
        18,
        "Subj1",
    )
    assert "willingness_to_pay" in tyre.tables or "not clearly worse" in text_of(tyre)


@pytest.mark.parametrize(
    ("case", "options"), [("plain", {"ignore": "w"}), ("weighted", {"weight": "w"})]
)
def test_least_squares_matches_r(case, options):
    fit = ko.conjoint(LONG, **options)
    for column in ("estimate", "std_error", "clustered_std_error"):
        assert list(estimates(fit, column)) == pytest.approx(R[case][column], abs=1e-7)
    assert fit.stats["r_squared"] == pytest.approx(R[case]["r_squared"])


def test_the_ordinal_logit_matches_r():
    fit = ko.conjoint(LONG, method="ordinal-logit")
    for column in ("estimate", "std_error"):
        assert list(estimates(fit, column)) == pytest.approx(R["ordinal"][column], abs=1e-5)
    assert list(np.diff(fit.tables["thresholds"]["threshold"])) == pytest.approx(
        R["ordinal"]["gaps"], abs=1e-5
    )
    assert fit.stats["log_likelihood"] == pytest.approx(R["ordinal"]["log_likelihood"])


def test_a_separated_table_gets_firth_s_half_counts():
    x, y = np.repeat([0.0, 1], [6, 4])[:, None], np.repeat([0, 1], [4, 6])
    fit = fit_ordinal(x, y, np.ones(10))
    assert fit.separated
    assert fit.values[0] == pytest.approx(np.log(4.5 / 0.5) - np.log(2.5 / 4.5), abs=1e-4)


def test_a_table_of_counts_gives_what_its_ratings_give():
    long = ko.read_table("example:apartment_ratings").frame.melt("評価者", var_name="カード")
    counts = pd.crosstab(long["カード"], long["value"]).add_suffix("点").reset_index()
    for method in ("least-squares", "ordinal-logit"):
        fit = ko.conjoint(counts, cards="example:apartment_cards", response="counts", method=method)
        assert list(worths(fit)) == pytest.approx(list(worths(apartment("ratings", method=method))))


def test_it_recovers_each_person_and_its_intervals_cover():
    found = ko.conjoint(RATINGS, cards=CARDS, linear="price").draws[:, 0]
    assert np.abs((found - TRUTH).mean(axis=0) / TRUTH.std(axis=0)).max() < 0.3
    assert np.corrcoef(found[:, 0], TRUTH[:, 0])[0, 1] > 0.75
    tables = [
        ko.conjoint(rated_cards(35, seed)[1], cards=CARDS).tables["coefficients"]
        for seed in range(120)
    ]
    assert np.mean([t["low"][0] < 1 < t["high"][0] for t in tables]) == pytest.approx(
        0.95, abs=0.04
    )


def as_long(frame, name):
    return frame.melt("respondent", var_name="card", value_name=name)


def order_of(ranks, name="choice {}", label="{}"):
    order = ranks.iloc[:, 1:].to_numpy().argsort(axis=1) + 1
    frame = pd.DataFrame(order, columns=[name.format(n) for n in range(1, 13)])
    return frame.map(label.format).assign(respondent=ranks["respondent"])


def as_form(frame, suffix=""):
    cells = frame.set_index("respondent").map(f"{{}}{suffix}".format)
    return cells.rename(
        columns=lambda name: f"1から順に [カード{name[4:]}: 価格 2千円]"
    ).reset_index()


LAYOUTS = {
    "long ratings": (
        lambda: as_long(RATINGS, "rating").sample(frac=1, random_state=0),
        {},
        "rating",
    ),
    "numbered columns": (
        lambda: RATINGS.rename(columns=lambda c: c.replace("card", "Q5_")),
        {},
        "rating",
    ),
    "reversed columns": (lambda: RATINGS[RATINGS.columns[::-1]], {}, "rating"),
    "form ratings": (lambda: as_form(RATINGS), {}, "rating"),
    "long ranks": (lambda: as_long(RANKS, "rank"), {}, "rank"),
    "form ranks": (lambda: as_form(RANKS, "位"), {}, "rank"),
    "order": (lambda: order_of(RANKS), {"response": "order"}, "rank"),
    "order by name": (
        lambda: order_of(RANKS, "順位 [{}位]", "Card {}: brand a").iloc[:, ::-1],
        {},
        "rank",
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same(layout):
    make, options, response = LAYOUTS[layout]
    expected = ko.conjoint(RANKS if response == "rank" else RATINGS, cards=CARDS, response=response)
    fit = ko.conjoint(make(), cards=CARDS, **options)
    for table in ("part_worths", "individual_part_worths"):
        pd.testing.assert_frame_equal(fit.tables[table], expected.tables[table])


def test_ranks_equal_the_choice_model_and_allow_a_top_few():
    top = RANKS.set_index("respondent").where(lambda ranks: ranks <= 3).reset_index()
    for ranks in (RANKS, top):
        long = as_long(ranks, "rank").merge(CARDS).assign(task=1)
        expected = ko.logit(long, rank="rank", attributes="brand,size,price", baseline="size=small")
        fit = ko.conjoint(ranks, cards=CARDS, response="rank")
        assert list(estimates(fit)) == pytest.approx(list(estimates(expected)))
    assert worths(fit)["b"] > 0 > worths(fit)["$30"]
    assert "1 is best" in text_of(fit)


def test_long_pairs_equal_wide_ones():
    wide = ko.read_table("example:apartment_pairs").frame.melt(
        "評価者", var_name="pair", value_name="choice"
    )
    long = wide.assign(left=wide["pair"].str[0], right=wide["pair"].str[-1]).drop(columns="pair")
    fit = ko.conjoint(long, cards="example:apartment_cards", response="pair")
    assert fit.stats["log_likelihood"] == pytest.approx(-9.6422, abs=1e-4)


@given(seed=st.integers(0, 999), scale=st.sampled_from([0.1, 1, 15]))
def test_the_pooled_fit_is_the_mean_person_and_follows_the_unit(seed, scale):
    ratings = rated_cards(7, seed)[1].set_index("respondent")
    fit = ko.conjoint(ratings.reset_index(), cards=CARDS, scale=(-99, 99))
    moved = ko.conjoint((ratings * scale + 3).reset_index(), cards=CARDS[::-1], scale=(-999, 999))
    assert list(fit.tables["individual_part_worths"].iloc[:, 1:].mean()) == pytest.approx(
        list(worths(fit))
    )
    assert worths(moved).to_dict() == pytest.approx((scale * worths(fit)).to_dict())


def test_flat_and_incomplete_respondents_are_counted_and_poison_nothing():
    frame = RATINGS.copy()
    frame.iloc[:5, 1:], frame.iloc[5, 4:] = 7, np.nan
    fit, rest = ko.conjoint(frame, cards=CARDS), ko.conjoint(frame[5:], cards=CARDS)
    assert fit.stats["flat_respondents"] == 5
    assert list(fit.tables["respondents"]["status"][4:7]) == ["flat", "shrunk", "ok"]
    assert list(fit.tables["importance"]["mean_importance"]) == pytest.approx(
        list(rest.tables["importance"]["mean_importance"]), abs=1e-3
    )
    assert "9 answers are empty" in text_of(fit)


def test_holdout_cards_are_predicted_and_never_fitted():
    held = ["card2", "card9", "card11"]
    fit = ko.conjoint(
        RATINGS, cards=CARDS.assign(STATUS_=np.where(CARDS["card"].isin(held), "Holdout", "Design"))
    )
    without = ko.conjoint(RATINGS.drop(columns=held), cards=CARDS)
    assert list(worths(fit)) == pytest.approx(list(worths(without)))
    own = fit.tables["individual_part_worths"]
    cards = CARDS.set_index("card").loc[held]
    predicted = np.column_stack(
        [sum(own[f"{name}: {level}"] for name, level in row.items()) for _, row in cards.iterrows()]
    )
    sides = [
        (side - side.mean(axis=1, keepdims=True)).ravel()
        for side in (predicted, RATINGS[held].to_numpy())
    ]
    assert fit.stats["holdout_correlation"] == pytest.approx(np.corrcoef(*sides)[0, 1])
    assert (
        ko.conjoint(RANKS, cards=CARDS, response="rank", held_out="2,9,11").stats[
            "holdout_hit_rate"
        ]
        > 0.45
    )


def test_groups_and_segments_find_opposite_tastes():
    frame = RATINGS.assign(side=["x"] * 40 + ["y"] * 20, coin=["h", "t"] * 30)
    frame.iloc[40:, 1:13] = 12 - frame.iloc[40:, 1:13]
    fit = ko.conjoint(frame, cards=CARDS, by="side", segments="2-4")
    own = fit.tables["group_part_worths"].query("group == 'y'")["part_worth"]
    assert list(own) == pytest.approx(list(worths(ko.conjoint(frame, cards=CARDS, where="side=y"))))
    assert "clearly differ" in text_of(fit)
    assert "no clear difference between the groups" in text_of(
        ko.conjoint(frame, cards=CARDS, by="coin")
    )
    assert (fit.tables["memberships"]["class"] == [1] * 40 + [2] * 20).mean() > 0.95


def test_one_person_with_a_saturated_design_gets_part_worths_and_no_intervals():
    fit = apartment("ratings", where="評価者=A")
    assert list(worths(fit)[["3500万円未満", "5分未満", "あり"]]) == pytest.approx([0.5, 0.5, 0])
    assert fit.tables["part_worths"]["low"].isna().all()


def changed(frame, value):
    frame = frame.astype(object)
    frame.iloc[3, 2] = value
    return frame


WHOLE = RATINGS.round().clip(1, 9).assign(respondent=RATINGS["respondent"])


@pytest.mark.parametrize("code", [99, -1])
def test_a_code_for_no_answer_is_an_empty_cell(code):
    coded, empty = (ko.conjoint(changed(WHOLE, value), cards=CARDS) for value in (code, None))
    assert list(worths(coded)) == pytest.approx(list(worths(empty)))
    assert f"“{code}” counts as no answer in “card2”" in text_of(coded)


@pytest.mark.parametrize(
    ("frame", "options", "fragments"),
    [
        (changed(WHOLE, 55), {}, ["index 3", "“card2”", "55", "far off the scale"]),
        (changed(WHOLE, 10), {"scale": "1-9"}, ["off the scale of 1 to 9"]),
        (changed(WHOLE, "good"), {}, ["“good”"]),
        (changed(RANKS, RANKS.iloc[3, 1]), {"response": "rank"}, ["respondent 4"]),
        (changed(RANKS, 13), {"response": "rank"}, ["13"]),
        (RANKS, {}, ["--response rank or --response order"]),
        (as_form(RANKS, "位"), {"response": "rating"}, ["not ratings"]),
        (changed(order_of(RANKS), "44"), {"response": "order"}, ["“44” is not one of the cards"]),
        (RATINGS.assign(card13=5), {}, ["“card13” is not one of the cards"]),
        (RATINGS.iloc[:, :4], {}, ["never varies|collinear"]),
        (RATINGS, {"method": "logit"}, ["least-squares"]),
        (
            RATINGS * 0 + 3,
            {"respondent": None, "columns": list(CARDS["card"])},
            ["Every answer is the same"],
        ),
    ],
)
def test_bad_answers_are_named(frame, options, fragments):
    with refused() as caught:
        ko.conjoint(frame, cards=CARDS, **options)
    assert all(re.search(fragment, str(caught.value)) for fragment in fragments), caught.value


def test_noise_in_each_person_s_part_worths_does_not_head_the_report():
    cards = rated_cards()[0]
    values = (
        np.random.default_rng(0).normal(0, 2, (300, 12))
        + 0.5 * (cards["size"] == "large").to_numpy()
    )
    fit = ko.conjoint(pd.DataFrame(values, columns=list(cards["card"])), cards=cards)
    assert fit.tables["importance"]["attribute"][0] != "size"
    assert str(fit.notes_of("finding")[0]).startswith("“size” has the largest importance")
