"""Codes and words for no answer stay out of means, models and bases, and are counted."""

import numpy as np
import pandas as pd
import pytest

import konomi as ko
from tests.data.reading import (
    AGREE,
    SATISFIED,
    about,
    counts,
    mean,
    one_column,
    repeated,
    said,
    scores,
    shares,
    slopes,
    totals,
    write_sav,
)

HOW_MANY, MEAN = [2, 4, 6, 8, 10], 110 / 30
RATINGS = repeated([1, 2, 3, 4, 5], HOW_MANY)


@pytest.mark.parametrize(
    "code", [99, 98, 999, 9999, -1, -9, -99, "*", "-", ".", "N/A", "非該当", "DK"]
)
def test_a_code_among_ratings(code):
    result = ko.crosstab(one_column([code, *RATINGS, code, code]))
    assert result.tables["means"]["mean"][0] == about(MEAN)
    assert totals(result, measure="base") == dict.fromkeys("12345", 30)
    assert "3 cells" in said(result, "codebook.no_answers")


@pytest.mark.parametrize(
    ("words", "none"),
    [
        *((AGREE, word) for word in ("Did not use", "Don't know", "Not applicable", "No opinion")),
        *((AGREE, word) for word in ("Prefer not to say", "I have never used it", "Refused")),
        *((SATISFIED, word) for word in ("非該当", "無回答", "わからない", "答えたくない")),
        *((SATISFIED, word) for word in ("利用したことがない", "利用していない", "不明")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_word_beside_a_scale(words, none):
    table = ko.read_table(one_column([*repeated(words, HOW_MANY), *[none] * 9]))
    assert scores(table) == [*RATINGS, *[None] * 9]
    assert [(level.label, level.rows) for level in table.codebook["q"].levels if level.missing] == [
        (none, 9)
    ]


def test_describe_counts_codes_apart_from_empty_cells():
    row = (
        ko.describe(one_column([*RATINGS, 98, 99, 99, None]).assign(x=1)).tables["columns"].iloc[0]
    )
    assert (row["filled"], row["missing"], row["no_answer"], row["max"]) == (30, 4, 3, 5)


@pytest.mark.parametrize(
    "cells",
    [
        [*range(0, 101, 3), 99, 99, 100],
        [*range(60, 98, 2), 99, 99],
        [-3, -2, -1, 0, 1, 2, 3] * 4,
        [-1, 0, 1] * 9,
        [*range(1, 10)] * 3,
        [*range(11)] * 3,
        [499, 599, 799, 999, 1299] * 4,
        [-12, -9, -4, -1, 0, 3, 8, 15, 21] * 2,
    ],
    ids=["marks", "ages", "bipolar", "signs", "nine", "eleven", "prices", "temperatures"],
)
def test_a_real_value_stays(cells):
    assert scores(ko.read_table(one_column(cells[::2] + cells[1::2]))) == cells[::2] + cells[1::2]


def test_a_code_among_amounts():
    ages = [*range(20, 70, 2)] * 2
    assert mean(one_column([999, *ages, 999])) == about(44)


def test_a_code_in_one_column_leaves_the_same_value_in_another():
    frame = pd.DataFrame({"q": [*RATINGS, 99, 99], "marks": [*range(10, 100, 3), 99, 99]})
    table = ko.read_table(frame)
    assert (scores(table)[-1], scores(table, "marks")[-1]) == (None, 99)


@pytest.mark.parametrize(("option", "codes"), [("6", [6]), ("0,6", [0, 6]), ([0, 6], [6, 0])])
def test_declared_codes_hold_in_every_column(option, codes):
    frame = pd.DataFrame({"q": RATINGS + codes, "r": codes + RATINGS})
    assert mean(frame) == about((110 + 6) / len(frame))
    assert [mean(frame, name, missing_codes=option) for name in frame] == about([MEAN, MEAN])


def test_declared_codes_leave_ids_alone():
    frame = pd.DataFrame({"id": range(1, 32), "q": [*RATINGS, 6]})
    assert list(ko.read_table(frame, missing_codes="6").frame["id"]) == list(range(1, 32))


def test_a_slip_among_numbers_is_asked_about_and_the_advice_works():
    frame = one_column([*RATINGS, "dunno lol"])
    assert '--missing-codes "dunno lol"' in said(ko.describe(frame), "codebook.stray_text")
    assert mean(frame, missing_codes="dunno lol") == about(MEAN)


def test_those_not_asked_are_outside_a_category_s_base():
    frame = one_column(repeated(["店頭", "通販", "非該当"], [6, 2, 12]))
    assert shares(frame) == about({"店頭": 0.75, "通販": 0.25})


@pytest.mark.parametrize("word", ["None", "Other", "Never", "なし", "その他"])
def test_an_answer_that_says_none_is_an_answer(word):
    assert counts(one_column(["Car", "Bus", word] * 4)) == {"Car": 4, "Bus": 4, word: 4}


def test_a_model_leaves_the_codes_out():
    x = np.array([1, 2, 3, 4, 5] * 8)
    frame = pd.DataFrame({"x": [*x, 99, 99], "y": [*(3 * x + np.repeat([0.5, -0.5], 20)), 4, 9]})
    fit = ko.regression(frame, target="y")
    assert (fit.stats["rows"], slopes(fit)["x"]) == (40, about(3))


def test_spss_labels_mark_a_code_that_the_file_does_not_declare_missing(tmp_path):
    labels = {"q": {**dict(enumerate(AGREE, 1)), 6: "Don't know"}, "kids": {9: "Refused"}}
    columns = {"q": [*RATINGS, 6, 6], "kids": [0, 1, 2, 9] * 8}
    file = write_sav(tmp_path / "a.sav", columns, labels)
    assert [mean(file), mean(file, "kids")] == about([MEAN, 1])


def test_the_tail_of_a_measurement_is_seldom_taken_for_codes():
    random = np.random.default_rng(1)
    samples = [random.normal(20, 8, 400).round() for _ in range(60)]
    assert sum(bool(ko.read_table(one_column(s)).codebook["q"].no_answers) for s in samples) <= 3


def test_ages_that_run_up_to_99_raise_no_doubt():
    assert not ko.read_table(one_column([*range(18, 100)] * 3)).codebook["q"].doubts


@pytest.mark.parametrize("is_ranking", [True, False])
def test_a_card_that_divides_people_keeps_its_nines(is_ranking):
    random = np.random.default_rng(0)
    liking = random.random((200, 9))
    liking[:, 6] = np.where(random.random(200) < 0.4, 1, liking[:, 6] / 6)
    numbers = liking.argsort().argsort() + 1 if is_ranking else np.ceil(liking * 9).astype(int)
    table = ko.read_table(pd.DataFrame(numbers, columns=[f"card{n}" for n in range(1, 10)]))
    assert list(table["card7"]) == list(numbers[:, 6])
