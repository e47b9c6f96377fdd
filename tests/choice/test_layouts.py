"""Every way of storing the same choices gives the same fit."""

import numpy as np
import pandas as pd
import pytest

import konomi as ko
from tests.support import (
    answered,
    assert_same_fit,
    choices,
    estimates,
    offers,
    ranks,
    text_of,
    utility,
    widened,
)

LONG = choices(30, 4)
KEYS = ["respondent", "task"]
NAMED = LONG.assign(alternative=LONG["alternative"].map({1: "bus", 2: "car", 3: "電車"}))


def as_design(long, **more):
    """One version for each respondent, with level codes."""
    design = long.drop(columns="chosen").rename(
        columns={"respondent": "Version", "alternative": "Concept"}
    )
    design["brand"] = design["brand"].map({"a": 1, "b": 2, "c": 3})
    chosen = long[long["chosen"] == 1].pivot(
        index="respondent", columns="task", values="alternative"
    )
    answers = chosen.add_prefix("Q1_").assign(version=chosen.index, **more).reset_index()
    return answers, design


def with_none(seed=0):
    """The fourth alternative is None."""
    frame = offers(60, 5, 4, seed)
    none = frame["alternative"] == 4
    frame = answered(frame, utility(frame).mask(none, -2), seed)
    return frame.assign(brand=frame["brand"].mask(none), price=frame["price"].mask(none))


def by_hand(frame, **columns):
    """The fit of explicit numeric columns, in which nothing is left to recognise."""
    coded = frame[[*KEYS, "chosen"]].assign(**columns).astype(float)
    return ko.logit(coded, linear=list(columns))


def dummies(frame):
    return {"b": frame["brand"] == "b", "c": frame["brand"] == "c", "x": frame["price"].fillna(0)}


@pytest.mark.parametrize(
    "name", ["{column}.{alternative}", "{alternative}_{column}", "{column} [{alternative}]"]
)
@pytest.mark.parametrize("long", [LONG, NAMED], ids=["numbered", "named"])
def test_wide(name, long):
    wide = widened(long, name).sample(frac=1, random_state=0)
    assert_same_fit(ko.logit(wide), ko.logit(long))
    assert_same_fit(ko.logit(wide.drop(columns="task")), ko.logit(long))


def test_wide_with_numbers_run_on_and_questions_about_people():
    long = choices(30, 4, 12)
    wide = widened(long, "{column}{alternative}")
    wide = wide.assign(**{f"Q{n}": wide["respondent"] * n % 5 for n in range(1, 14)})
    assert_same_fit(ko.logit(wide.assign(F1=wide["respondent"] % 2, F2=1)), ko.logit(long))


def test_wide_keeps_an_alternative_that_nobody_chose():
    long = NAMED[NAMED.groupby(KEYS)["chosen"].transform("last") == 0]
    assert_same_fit(ko.logit(widened(long), constants=False), ko.logit(long, constants=False))


def test_wide_answers_as_marks_numbers_or_another_case():
    expected, wide = ko.logit(NAMED), widened(NAMED)
    marks = widened(NAMED, columns=["brand", "price", "chosen"]).drop(columns="choice")
    assert_same_fit(ko.logit(marks, choice="chosen"), expected)
    assert_same_fit(ko.logit(wide.assign(choice=wide["choice"].str.upper())), expected)
    numbered = wide.assign(choice=wide["choice"].map({"car": 1, "電車": 2, "bus": 3}))
    assert_same_fit(ko.logit(numbered, alternatives="car,電車,bus"), expected)


@pytest.mark.parametrize("marks", [(False, True), ("No", "yes"), (None, "○"), (np.nan, 1)])
def test_long_marks(marks):
    assert_same_fit(
        ko.logit(LONG.assign(chosen=[marks[c] for c in LONG["chosen"]])), ko.logit(LONG)
    )


@pytest.mark.parametrize("long", [LONG, NAMED], ids=["numbered", "named"])
def test_long_with_the_winner_named_on_every_row(long):
    winner = long["alternative"][long["chosen"] == 1].repeat(3).to_numpy()
    assert_same_fit(ko.logit(long.assign(chosen=winner)), ko.logit(long))


def test_long_with_japanese_names_dates_for_tasks_and_a_row_number():
    frame = LONG.assign(task=pd.Timestamp("2024-01-01") + pd.to_timedelta(LONG["task"], "D"))
    frame = frame.rename(columns={"respondent": "回答者ＩＤ", "task": "設問", "chosen": "選択"})
    fit = ko.logit(frame.drop(columns="alternative").reset_index())
    assert_same_fit(fit, ko.logit(LONG))
    assert "“index” only numbers or names the rows" in text_of(fit)


def test_design_with_level_names_and_answers_in_any_order():
    answers, design = as_design(LONG, age=range(30))
    levels = pd.DataFrame({"attribute": "brand", "code": [3, 1, 2], "level": list("cab")})
    shuffled = answers.iloc[::-1, ::-1], design.sample(frac=1, random_state=0)
    for names in (None, levels, pd.DataFrame({"brand": list("abc")})):
        fit = ko.logit(shuffled[0], design=shuffled[1], levels=names)
        assert_same_fit(fit, ko.logit(LONG))
    assert list(estimates(fit).index) == ["brand: b", "brand: c", "price"]
    one_row_each = answers.melt(
        ["respondent", "version", "age"], var_name="task", value_name="choice"
    )
    assert_same_fit(
        ko.logit(one_row_each.assign(task=one_row_each["task"].str[3:]), design=design), fit
    )


def test_design_counts_those_who_did_not_answer():
    answers, design = as_design(LONG)
    answers.loc[0, ["Q1_1", "Q1_2", "Q1_3", "Q1_4", "version"]] = np.nan
    answers.loc[1, "Q1_4"] = np.nan
    fit = ko.logit(answers, design=design)
    assert_same_fit(fit, ko.logit(LONG.query("respondent > 2 or (respondent == 2 and task < 4)")))
    assert "1 task has no answer" in text_of(fit)
    assert "1 respondent has no usable task" in text_of(fit)


def test_unavailable_alternatives_are_as_if_absent():
    frame = NAMED.assign(avail=((NAMED.index % 5 > 0) | (NAMED["chosen"] == 1)).astype(int))
    present = frame[frame["avail"] == 1].drop(columns="avail")
    expected = ko.logit(present)
    assert_same_fit(
        ko.logit(frame.assign(price=frame["price"].where(frame["avail"] == 1, 1e9))), expected
    )
    wide = widened(frame.rename(columns={"avail": "on"}), columns=["brand", "price", "on"])
    assert_same_fit(ko.logit(wide, available="on"), expected)
    assert_same_fit(ko.logit(widened(present)), expected)


def test_every_way_of_writing_none():
    frame = with_none()
    none = frame["alternative"] == 4
    expected = ko.logit(frame)
    explicit = by_hand(frame, **dummies(frame), n=none)
    assert list(estimates(expected)) == pytest.approx(list(estimates(explicit)), abs=1e-6)
    answers, design = as_design(frame)
    products = frame[~none]
    labelled = frame.assign(
        alternative=frame["alternative"].astype(str).mask(none, "どれも選ばない")
    )
    for fit in (
        ko.logit(frame.fillna({"price": 0, "brand": "None"})),
        ko.logit(frame.fillna({"price": 0, "brand": "a"}).assign(none=none.astype(int))),
        ko.logit(frame.drop(columns="alternative").sample(frac=1, random_state=0)),
        ko.logit(labelled),
        ko.logit(products, none="none"),
        ko.logit(widened(frame).drop(columns=["brand.4", "price.4"])),
        ko.logit(answers, design=design[~none]),
        ko.logit(
            answers.replace({f"Q1_{n}": {4: 0} for n in range(1, 6)}), design=design[~none], none=0
        ),
    ):
        assert_same_fit(fit, expected)
    b, c, price, constant = estimates(expected)
    average = (b + c) / 3 + price * frame["price"].agg(["min", "max"]).mean()
    assert expected.tables["part_worths"]["part_worth"].iloc[-1] == pytest.approx(
        constant - average
    )


def test_a_product_that_is_all_zeros_by_chance_is_not_none():
    frame = offers().drop(columns=["brand", "price"])
    frame[["x", "y"]] = np.random.default_rng(0).integers(0, 2, (len(frame), 2))
    assert ko.logit(answered(frame, frame["x"] - frame["y"])).stats["parameters"] == 2


def test_dual_response_is_one_task_or_two():
    buys = LONG.groupby(KEYS).ngroup() % 3 > 0
    none = LONG.drop_duplicates(KEYS).assign(alternative=4, brand=None, price=np.nan)
    stages = pd.concat(
        [
            LONG[buys],
            none[buys[none.index]].assign(chosen=0),
            LONG[~buys],
            LONG[~buys].assign(task=lambda f: -f["task"], chosen=0),
            none[~buys[none.index]].assign(task=lambda f: -f["task"], chosen=1),
        ],
        ignore_index=True,
    )
    expected = ko.logit(stages).stats["log_likelihood"]
    words = buys.map({True: "はい", False: "いいえ"})
    by_task = words[::3].to_numpy().reshape(30, 4)
    answers, design = as_design(LONG, **{f"buy{n + 1}": by_task[:, n] for n in range(4)})
    for fit in (
        ko.logit(LONG.assign(buy=buys), would_buy="buy"),
        ko.logit(LONG.assign(buy=words.where(LONG["chosen"] == 1)), would_buy="buy"),
        ko.logit(widened(LONG).assign(buy=by_task.ravel()), would_buy="buy"),
        ko.logit(answers, design=design, would_buy="buy*"),
    ):
        assert fit.stats["log_likelihood"] == pytest.approx(expected)
    assert "--would-buy" in text_of(ko.logit(answers, design=design))


def test_every_way_of_writing_a_top_two():
    frame = offers(30, 4, 4)
    frame["alternative"] = frame["alternative"].map(
        dict(enumerate(["bus", "car", "rail", "air"], 1))
    )
    rank = ranks(frame, utility(frame))
    expected = ko.logit(frame.assign(rank=rank.where(rank <= 2)), rank="rank")
    for rest in (0, 3, 99):
        assert_same_fit(
            ko.logit(frame.assign(rank=rank.where(rank <= 2, rest)), rank="rank"), expected
        )
    marked = frame.assign(rank=rank.where(rank <= 2), chosen=(rank == 1).astype(int))
    wide = widened(marked, columns=["brand", "price", "rank"]).drop(columns="choice")
    assert_same_fit(ko.logit(wide, rank="rank"), expected)
    in_order = widened(marked).assign(second=frame["alternative"][rank == 2].to_numpy())
    assert_same_fit(ko.logit(in_order, rank="choice,second"), expected)


def test_partial_profiles_do_not_depend_on_the_reference_level():
    frame = with_none()
    frame["brand"] = frame["brand"].where(frame["task"] > 2)
    fit = ko.logit(frame)
    assert "“brand” is hidden in 120 tasks" in text_of(fit)
    assert fit.stats["parameters"] == 4
    assert_same_fit(ko.logit(frame.assign(brand=frame["brand"].replace("a", "z"))), fit)


def test_attributes_that_only_some_alternatives_have():
    car = NAMED["alternative"] == "car"
    frame = NAMED.assign(
        brand=NAMED["brand"].where(car), price=NAMED["price"].where(NAMED["alternative"] != "bus")
    )
    fit = ko.logit(frame)
    explicit = by_hand(frame, **dummies(frame), bus=frame["alternative"] == "bus", car=car)
    assert list(estimates(fit)) == pytest.approx(list(estimates(explicit)), abs=1e-6)
    assert_same_fit(ko.logit(frame.assign(brand=frame["brand"].replace("a", "z"))), fit)
    assert_same_fit(
        ko.logit(widened(frame).dropna(axis=1, how="all"), alternatives="bus,car,電車"), fit
    )
    without_constants = ko.logit(frame, constants=False)
    assert without_constants.stats["log_likelihood"] == pytest.approx(fit.stats["log_likelihood"])


def test_an_attribute_of_one_brand_and_an_empty_cell_as_a_level():
    size = pd.Series(np.random.default_rng(1).choice(["S", "L"], len(LONG)))
    specific = ko.logit(LONG.assign(size=size.where(LONG["brand"] == "b")))
    assert "Only “b” has the attribute “size”" in text_of(specific)
    assert_same_fit(
        ko.logit(LONG.assign(size=size.where(size == "S"))), ko.logit(LONG.assign(size=size))
    )


def test_units_make_levels_that_keep_their_numbers():
    yen = LONG["price"].round().astype(int) * 1000
    frame = LONG.assign(price=yen.map("{:,}円".format))
    attribute = ko.read_choices(frame).coding.attributes["price"]
    assert (attribute.numbers, attribute.unit) == ((1000, 2000, 3000, 4000), "円")
    assert_same_fit(ko.logit(frame), ko.logit(LONG.assign(price=yen), categorical="price"))
    assert_same_fit(ko.logit(frame, linear="price"), ko.logit(LONG.assign(price=yen)))
    assert_same_fit(ko.logit(LONG.assign(price=LONG["price"].map("${}".format))), ko.logit(LONG))


def test_indicator_columns_are_one_attribute():
    coded = pd.get_dummies(LONG, columns=["brand"], dtype=int)
    assert set(ko.logit(coded).tables["importance"]["attribute"]) == {"brand", "price"}
    assert_same_fit(ko.logit(coded), ko.logit(LONG))
    assert_same_fit(
        ko.logit(coded.drop(columns="brand_a"), groups={"make": ["brand_b", "brand_c"]}),
        ko.logit(LONG),
    )


@pytest.mark.parametrize(
    ("labels", "constants", "parameters", "in_importance"),
    [
        ("123", None, 3, False),
        ("123", True, 5, False),
        ("ABC", None, 5, False),
        (["製品A", "製品B", "製品C"], None, 5, False),
        (["bus", "car", "air"], None, 5, True),
        (["bus", "car", "air"], False, 3, False),
    ],
)
def test_which_alternatives_get_constants(labels, constants, parameters, in_importance):
    fit = ko.logit(
        LONG.assign(alternative=[labels[n - 1] for n in LONG["alternative"]]), constants=constants
    )
    assert fit.stats["parameters"] == parameters
    assert ("alternative" in set(fit.tables["importance"]["attribute"])) == in_importance


def test_read_data_takes_further_options():
    data = ko.read_choices(LONG.assign(sex=LONG["respondent"] % 2), exclude=[1])
    fit = ko.logit(data, where={"sex": 1}, exclude="3")
    assert_same_fit(fit, ko.logit(LONG.query("respondent % 2 == 1 and respondent > 3")))


def test_a_column_of_positions_is_no_attribute():
    expected = ko.logit(LONG)
    assert_same_fit(ko.logit(LONG.rename(columns={"alternative": "No."})), expected)
    shuffled = NAMED.assign(concept=LONG["alternative"]).sample(frac=1, random_state=0)
    assert_same_fit(ko.logit(shuffled, constants=False), expected)


def test_spellings_of_a_level_merge_and_a_rare_level_is_pointed_out():
    frame = LONG.assign(
        brand=LONG["brand"].mask(LONG.index % 7 == 0, " " + LONG["brand"].str.upper() + ".")
    )
    assert_same_fit(ko.logit(frame), ko.logit(LONG))
    frame.loc[5, "brand"] = "zebra"
    assert "“zebra” was shown only once or twice" in text_of(ko.logit(frame))
