"""Each fault is refused with its place. Row 1 of a file is its header."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import konomi as ko
from tests.choice.test_layouts import LONG, NAMED, as_design
from tests.support import CATSUP, choices, refused, text_of, widened

WIDE = widened(NAMED)
WINNER, LOSER = (int(LONG.index[LONG["chosen"] == mark][10]) for mark in (1, 0))


def changed(frame, row, column, value):
    frame = frame.astype({column: object})
    frame.loc[row, column] = value
    return frame


CASES = {
    "no choice": (
        changed(LONG, WINNER, "chosen", 0),
        {},
        "row 32",
        "respondent 3, task 3",
        "no alternative was chosen",
    ),
    "two choices": (
        changed(LONG, LOSER, "chosen", 1),
        {},
        "respondent 2, task 2",
        "2 alternatives were chosen",
    ),
    "a 2 among 0 and 1": (
        changed(LONG, WINNER, "chosen", 2),
        {},
        f"row {WINNER + 2}, column “chosen” holds “2”",
    ),
    "empty answer": (changed(WIDE, 4, "choice", None), {}, "row 6", "--skip-unanswered"),
    "not offered": (
        changed(WIDE, 4, "choice", "boat"),
        {},
        "row 6, column “choice”",
        "“boat” was not offered",
    ),
    "one past the last": (
        changed(widened(LONG), 4, "choice", 4),
        {},
        "row 6",
        "“4” was not offered",
    ),
    "unavailable": (
        changed(LONG.assign(av=1), WINNER, "av", 0),
        {},
        f"row {WINNER + 2}",
        "marked as not offered",
    ),
    "text in a price": (
        changed(WIDE, 7, "price.car", "ask"),
        {},
        "row 9, column “price.car”",
        "“ask”",
    ),
    "letter in a price": (changed(LONG, 7, "price", "2.1O"), {}, "row 9, column “price”", "“2.1O”"),
    "decimal comma": (changed(LONG, 7, "price", "2,1"), {}, "row 9", "--decimal ,"),
    "infinite price": (changed(LONG, 7, "price", np.inf), {}, "row 9, column “price”"),
    "empty price": (changed(WIDE, 7, "price.car", None), {}, "row 9, column “price.car” is empty"),
    "empty level": (changed(LONG, 7, "brand", None), {}, "row 9, column “brand” is empty"),
    "misspelt level": (
        changed(LONG.replace("a", "Hershey"), 7, "brand", "Hershy"),
        {},
        "row 9",
        "slip for “Hershey”",
    ),
    "empty ID": (changed(LONG, 7, "respondent", None), {}, "row 9, column “respondent” is empty"),
    "missing column": (LONG, {"respondent": "respondant"}, "Did you mean “respondent”?"),
    "missing attribute": (LONG, {"linear": "prise"}, "Did you mean “price”?"),
    "never varies": (LONG.assign(size=5), {"attributes": "price,size"}, "“size” never varies"),
    "never varies, wide": (
        WIDE.assign(**{f"tax.{a}": 8 for a in NAMED["alternative"][:3]}),
        {},
        "“tax” never varies",
    ),
    "collinear": (LONG.eval("yen = price * 150"), {}, "“price”, “yen” are collinear"),
    "collinear with constants": (
        NAMED.assign(seats=LONG["alternative"] * 2),
        {},
        "“seats”",
        "--no-constants",
    ),
    "repeated row": (pd.concat([LONG, LONG.iloc[[5]]]), {}, "row 362", "appears twice"),
    "negative weight": (
        changed(LONG.assign(w=1), 0, "w", -1),
        {"weight": "w"},
        "row 2, column “w”",
    ),
    "two weights": (
        changed(LONG.assign(w=1), 1, "w", 2),
        {"weight": "w"},
        "respondent 1 has more than one",
    ),
    "tied ranks": (
        changed(LONG.assign(chosen=LONG["alternative"]), 4, "chosen", 1),
        {"rank": "chosen"},
        "task 2",
        "1, 1, 3",
    ),
    "half a rank": (
        changed(LONG.assign(chosen=LONG["alternative"]), 4, "chosen", 1.5),
        {"rank": "chosen"},
        "row 6",
        "1.5 is not a rank",
    ),
    "subgroup of products": (LONG, {"where": "brand=a,b"}, "varies within tasks"),
    "no layout": (
        pd.DataFrame({"x": [1, 2, 3], "choice": list("abc")}),
        {},
        "Cannot tell how the tasks",
    ),
    "unknown baseline": (LONG, {"baseline": "brand=d"}, "has no level “d”"),
    "bad interaction": (LONG, {"interactions": "price"}, "not an interaction"),
    "unknown option": (LONG, {"wieght": "w"}, "Did you mean “weight”?"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_fault_is_named(case, tmp_path):
    frame, options, *fragments = CASES[case]
    frame.to_csv(tmp_path / "data.csv", index=False)
    with refused(*fragments):
        ko.logit(tmp_path / "data.csv", **options)


def test_faults_in_a_design_or_its_answers():
    answers, design = as_design(LONG)
    with refused("index 2, column “Q1_3”", "“7” was not offered"):
        ko.logit(changed(answers, 2, "Q1_3", 7), design=design)
    with refused("index 2, column “version”", "“99” is not in the design"):
        ko.logit(changed(answers, 2, "version", 99), design=design)
    with refused("--version"):
        ko.logit(answers.drop(columns="version"), design=design)
    with refused("column “brand”", "the code “3” has no name"):
        ko.logit(answers, design=design, levels=pd.DataFrame({"brand": ["a", "b"]}))


def test_whatever_is_left_out_is_counted():
    frame = changed(LONG, WINNER, "chosen", 0).assign(w=LONG["respondent"] - 1, flat=3)
    frame = frame[(frame["respondent"] < 30) | (frame["chosen"] == 1)]
    fit = ko.logit(frame, weight="w", skip_unanswered=True)
    assert (fit.stats["respondents"], fit.stats["tasks"]) == (28, 111)
    for fragment in (
        "1 task has no answer",
        "1 respondent has a weight of 0",
        "4 tasks offered only one",
        "“flat” never varies",
    ):
        assert fragment in text_of(fit)


def test_too_many_levels_are_refused():
    with refused("“comment” has 250 different values"):
        ko.logit(LONG.assign(comment=[f"word {row % 250}" for row in LONG.index]))


JUNK = st.sampled_from([None, "", "x", "NA", 0, 1, 2, -1, 1e300, np.inf, "1,5", "None", True])


@given(
    data=st.data(), layout=st.sampled_from(["long", "wide"]), rows=st.sampled_from([1, 3, 6, 40])
)
def test_damaged_data_gives_a_result_or_a_konomi_error(data, layout, rows):
    frame = (choices(8, 5) if layout == "long" else pd.read_csv(CATSUP))[: rows * 3]
    for _ in range(data.draw(st.integers(0, 2))):
        row = data.draw(st.sampled_from([0, len(frame) - 1, slice(None)]))
        frame = changed(
            frame, row, data.draw(st.sampled_from(list(frame.columns))), data.draw(JUNK)
        )
    for analysis in (ko.describe, ko.logit, lambda table: ko.latent_class(table, starts=2)):
        try:
            result = analysis(frame)
        except ko.KonomiError as error:
            assert error.render("ja")
        else:
            assert result.summary("ja")
            assert result.stats.get("log_likelihood", 0) <= 0
