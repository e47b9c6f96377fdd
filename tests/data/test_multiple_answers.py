"""Multiple answers in every common form, with the right base."""

import pandas as pd
import pytest

import konomi as ko
from tests.data.reading import about, counts, one_column, repeated, said, shares, totals, write_sav

OPTIONS = ["Bus", "Train", "Bike"]
PICKS = repeated(
    [["Bus"], ["Bus", "Train"], ["Train", "Bike"], OPTIONS, ["Train"], ["Bike"]], [6, 5, 3, 2, 3, 1]
)
COUNTS = {"Bus": 13, "Train": 13, "Bike": 6}  # of 20


def ticks(yes, no, heading="q [{}]", picks=PICKS):
    """A column for each option. A `yes` of None is the option's own name."""
    return pd.DataFrame(
        {heading.format(o): [(yes or o) if o in row else no for row in picks] for o in OPTIONS}
    )


def lists(separator, picks=PICKS):
    return one_column(separator.join(row) or None for row in picks)


FORMS = {
    **{f"list {mark!r}": lists(mark) for mark in (", ", ",", ";", "|", "、", "／", "\n")},
    "names": ticks(None, None),
    "0 and 1": ticks(1, 0),
    "1 and blank": ticks(1, None),
    "yes and no": ticks("Yes", "No"),
    "checked": ticks("Checked", "Unchecked"),
    "selected": ticks("Selected", "Not selected"),
    "booleans": ticks(True, False),
    "circles": ticks("○", None),
    "crosses": ticks("x", None),
    "該当": ticks("該当", "非該当"),
    "はい": ticks("はい", "いいえ"),
    "stem and name": ticks(None, None, "q_{}"),
    "mentions": pd.DataFrame(
        [[*row[:: (-1) ** n], None, None][:3] for n, row in enumerate(PICKS)],
        columns=["q_1", "q_2", "q_3"],
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table(form):
    table = ko.read_table(FORMS[form])
    assert {name: len(columns) for name, columns in table.codebook.multiple.items()} == {"q": 3}
    result = ko.crosstab(table)
    assert totals(result) == COUNTS
    assert totals(result, measure="share") == about({o: n / 20 for o, n in COUNTS.items()})
    assert "cells_of_everyone" not in result.tables


def test_spellings_of_one_option_are_one():
    frame = one_column([*lists(", ")["q"], "BUS, train", "bike,  Bus"])
    assert counts(frame) == {"Bus": 15, "Train": 14, "Bike": 7}


def test_lists_of_codes():
    codes = [[str(OPTIONS.index(option) + 1) for option in row] for row in PICKS]
    assert counts(lists(";", codes)) == {"1": 13, "2": 13, "3": 6}


def test_spss_options_take_their_labels(tmp_path):
    frame = ticks(1, 0).set_axis(["q_1", "q_2", "q_3"], axis=1)
    labels = {name: {0: "Not selected", 1: "Selected"} for name in frame}
    texts = [f"How do you travel? - {option}" for option in OPTIONS]
    cells = ko.crosstab(write_sav(tmp_path / "a.sav", frame, labels, column_labels=texts)).tables
    assert dict(zip(cells["cells"]["level"], cells["cells"]["count"], strict=True)) == COUNTS


def test_a_grid_of_ratings_is_no_multiple_answer():
    frame = pd.DataFrame({f"q [{option}]": [1, 2, 3, 4, 5] * 4 for option in OPTIONS})
    assert not ko.read_table(frame).codebook.multiple


BLANKS = [*PICKS[:10], *[[]] * 5, *PICKS[10:]]
OF_ALL, OF_SOME = ({o: n / base for o, n in COUNTS.items()} for base in (25, 20))


@pytest.mark.parametrize(
    "frame", [lists(", ", BLANKS), ticks(None, None, picks=BLANKS), ticks(1, None, picks=BLANKS)]
)
def test_blanks_give_both_figures_until_the_codebook_settles_them(frame):
    frame = frame.assign(id=range(1, 26))
    result = ko.crosstab(frame, rows="q")
    assert totals(result, measure="share") == about(OF_SOME)
    assert totals(result, measure="share", table="cells_of_everyone") == about(OF_ALL)
    assert "52% of all 25, or 65% of the 20" in said(result, "codebook.both_bases")
    for asked, expected in (("everyone", OF_ALL), ("those who answered", OF_SOME)):
        codebook = {name: {"asked": asked} for name in frame if name != "id"}
        settled = ko.crosstab(frame, rows="q", codebook=codebook)
        assert totals(settled, measure="share") == about(expected)
        assert "cells_of_everyone" not in settled.tables


def test_zeros_are_in_the_base_and_blanks_beside_them_are_not():
    frame = ticks(1, 0, picks=BLANKS).reindex(range(30)).assign(id=range(1, 31))
    result = ko.crosstab(frame, rows="q")
    assert totals(result, measure="share") == about(OF_ALL)
    assert "cells_of_everyone" not in result.tables


def test_an_option_for_none_shows_that_blanks_were_not_asked():
    frame = lists(", ", [*BLANKS, *[["None of these"]] * 5]).assign(id=range(1, 31))
    result = ko.crosstab(frame, rows="q")
    assert totals(result, measure="share") == about({**OF_ALL, "None of these": 0.2})
    assert "cells_of_everyone" not in result.tables


def test_an_earlier_question_shows_who_was_asked():
    frame = lists(", ", BLANKS)
    frame.insert(0, "commutes", ["yes" if row else "no" for row in BLANKS])
    result = ko.crosstab(frame, rows="q")
    assert totals(result, measure="share") == about(OF_SOME)
    assert "cells_of_everyone" not in result.tables


def test_each_group_has_its_own_base():
    frame = lists(", ").assign(sex=repeated("fm", [8, 12]))
    cells = ko.crosstab(frame, rows="q", columns="sex").tables["cells"].query("level == 'Train'")
    assert list(zip(cells["count"], cells["base"], strict=True)) == [(13, 20), (2, 8), (11, 12)]


def test_shares_are_weighted():
    frame = lists(", ").assign(w=repeated([3, 1], [6, 14]))
    assert shares(frame, weight="w") == about({"Bus": 25 / 32, "Train": 13 / 32, "Bike": 6 / 32})


def test_turf_takes_the_question_and_gives_both_reaches():
    result = ko.turf(lists(", ", BLANKS).assign(id=range(1, 26)), columns="q", size=2)
    assert "76% of everyone, or 95% of the 20" in said(result, "codebook.both_reaches")


def test_flags_in_one_cell():
    flags = ["".join("01"[option in row] for option in OPTIONS) for row in PICKS]
    assert counts(one_column(flags)) == {"1": 13, "2": 13, "3": 6}


def test_a_condition_may_name_an_option():
    kept = [
        len(ko.read_table(lists(", "), where=rule)) for rule in ("q=Bike", "q!=Bus", "q＝Bus、Bike")
    ]
    assert kept == [6, 7, 17]


def test_none_of_these_reaches_nobody():
    result = ko.turf(lists(";", PICKS + [["None of these"]] * 20), columns="q", size=2)
    assert (result.stats["items"], result.stats["sample_reach"]) == (3, about(19 / 40))


def test_an_option_with_a_comma_stays_whole_beside_peoples_own_words():
    cells = repeated(["Car, van", "Bike", "Car, van, Bike", "van", "Car"], [150, 30, 50, 1, 1])
    assert counts(one_column(cells))["Car, van"] == 200
