import numpy as np
import pandas as pd
import pytest

import konomi as ko
from tests.support import ITEMS, images, ladders, people, refused, text_of
from tests.support import R_DRIVERS as R

WORDS = np.array(
    [
        "",
        "全くそう思わない",
        "あまりそう思わない",
        "どちらともいえない",
        "ややそう思う",
        "とてもそう思う",
    ]
)


def test_reliability_equals_psych_also_for_worded_and_reversed_items():
    frame = people()
    worded = frame.assign(q2=6 - frame["q2"]).assign(
        **{c: lambda own, c=c: WORDS[own[c]] for c in ITEMS}
    )
    fits = ko.likert(frame, columns="q1:q5"), ko.likert(worded, reverse="q2"), ko.likert(worded)
    for fit in fits:
        assert [fit.stats["alpha"], fit.stats["omega"]] == pytest.approx(
            [R["alpha"], R["omega"]], abs=1e-5
        )
        for name in ("item_total", "alpha_without"):
            assert list(fit.tables["items"][name]) == pytest.approx(R[name])
        assert list(fit.tables["respondents"]["total"]) == pytest.approx(
            list(frame[ITEMS].sum(axis=1))
        )
        assert (fit.tables["items"]["p_value"] < 0.001).all()
    assert str(fits[2].notes[0]).startswith("“q2” runs against")


def test_gaps_and_codes_for_no_answer_are_prorated():
    frame = people()[ITEMS].astype(float)
    frame.iloc[0], frame.iloc[1] = [4, 4, 5, 3, np.nan], [4, 4, *[np.nan] * 3]
    assert list(ko.likert(frame).tables["respondents"]["total"][:2]) == pytest.approx(
        [20, np.nan], nan_ok=True
    )
    frame.iloc[7] = [2, 3, 99, 3, 4]
    assert ko.likert(frame).tables["respondents"]["total"][7] == pytest.approx(15)
    with refused("--scale-order"):
        ko.likert(people()[ITEMS].map(["", "red", "amber", "green", "blue", "black"].__getitem__))


def test_semantic_differential_profiles_and_distances():
    frame = images().drop(columns="overall").rename(columns={"q1": "cold - warm"})
    fit, means = (
        ko.semantic_differential(frame),
        frame.drop(columns="respondent").groupby("product").mean(),
    )
    assert list(fit.tables["profiles"]["mean"]) == pytest.approx(list(means.to_numpy().T.ravel()))
    first = fit.tables["distances"].iloc[0]
    assert first["distance"] == pytest.approx(
        np.linalg.norm(means.loc[first["concept"]] - means.loc[first["with"]])
    )
    assert (
        fit.figures["profiles"].labels[0],
        fit.figures["profiles"].opposites[0],
        fit.stats["factors"],
    ) == ("cold", "warm", 3)


def test_thurstone_s_values_choice_and_scores():
    """The first statement is Edwards's (1957) worked example: S = 6.8 and Q = 1.7."""
    example = np.repeat(np.arange(1, 12), [2, 2, 6, 2, 6, 62, 64, 26, 18, 8, 4])
    judged = {
        "example": example,
        "low": [1, 2] * 100,
        "high": [10, 11] * 100,
        "vague": [1, 6, 6, 11] * 50,
        "middle": [6] * 200,
        "higher": [9] * 200,
    }
    answers = pd.DataFrame(
        {"low": ["yes", "no", "no"], "middle": ["yes", "yes", "no"], "high": ["no", "yes", "no"]}
    )
    fit = ko.thurstone(pd.DataFrame(judged), answers=answers)
    found = fit.tables["statements"].set_index("item")
    assert list(found.loc["example", ["scale_value", "q"]]) == pytest.approx([6.8, 1.7], abs=0.05)
    assert list(found.index[found["chosen"]]) == ["low", "middle", "high"]
    assert list(fit.tables["respondents"]["total"]) == pytest.approx(
        [3.75, 8.25, np.nan], nan_ok=True
    )


def test_guttman_s_coefficients():
    perfect = pd.DataFrame(np.tri(5, 4, -1), columns=list("abcd"))
    assert [
        ko.guttman(perfect).stats[name]
        for name in ("reproducibility", "scalability", "loevinger_h")
    ] == pytest.approx([1, 1, 1])
    frame = pd.concat([perfect] * 2 + [pd.DataFrame([[1, 0, 1, 0]], columns=list("abcd"))])
    fit, by_chance = ko.guttman(frame[list("cadb")] * 3 + 1, cut=3), (9 + 6 + 6 + 9) / 44
    assert fit.stats["reproducibility"] == pytest.approx(1 - 2 / 44)
    assert fit.stats["scalability"] == pytest.approx((1 - 2 / 44 - by_chance) / (1 - by_chance))
    assert list(fit.tables["items"]["item"]) == list("abcd")
    assert "do not form" in text_of(
        ko.guttman(pd.DataFrame(np.random.default_rng(0).random((200, 5)) < 0.5))
    )


def test_laddering_counts_each_person_once():
    wide = pd.concat(
        [
            ladders()["respondent"],
            ladders()["ladder_text"].str.split(" > ", expand=True).add_prefix("step"),
        ],
        axis=1,
    )
    for frame in (ladders(), wide):
        fit = ko.laddering(frame, cutoff=4)
        links = fit.tables["implications"].set_index(["from", "to"])
        assert [
            list(links.loc[pair])
            for pair in [("light", "portable"), ("light", "freedom"), ("portable", "family")]
        ] == [[7, 0], [0, 4], [0, 3]]
        assert [(box.label, box.column) for box in fit.figures["map"].boxes] == [
            ("light", 0),
            ("portable", 1),
            ("freedom", 2),
        ]


def attitudes(signs, count=200, seed=0):
    random = np.random.default_rng(seed)
    scores = random.normal(0.6, 0.8, (count, 1)) * signs + random.normal(
        0, 0.7, (count, len(signs))
    )
    return pd.DataFrame(np.clip(np.round(3 + scores), 1, 5), columns=list("abcdefgh")[: len(signs)])


def test_the_fewer_opposed_items_are_reversed_in_any_column_order():
    frame = attitudes([-1, 1, -1, 1, 1, 0])
    right = ko.likert(frame, reverse="a,c")
    for fit in (ko.likert(frame), ko.likert(frame.iloc[:, ::-1])):
        assert set(fit.tables["items"].query("reversed")["item"]) == {"a", "c"}
        assert list(fit.tables["respondents"]["total"]) == list(
            right.tables["respondents"]["total"]
        )
        assert "Consider dropping “f”," in text_of(fit)


def test_equal_opposed_sets_are_asked_about():
    frame = attitudes([1, -1, 1, -1])
    for columns in ("a,b,c,d", "d,c,b,a"):
        with refused("--reverse"):
            ko.likert(frame, columns=columns)
    assert list(ko.likert(frame, reverse="b").tables["items"]["reversed"]) == [0, 1, 0, 1]


def test_unrelated_topics_are_not_opposed():
    for seed in range(1, 7):
        frame = attitudes([1] * 3).join(attitudes([1] * 3, seed=seed).add_suffix("2"))
        assert not ko.likert(frame).tables["items"]["reversed"].any()


def test_a_reversal_that_was_asked_for_in_error_is_pointed_out():
    fit = ko.likert(attitudes([1] * 5), reverse="b")
    assert "“b” was reversed as asked, but" in str(fit.notes[0])


def test_only_a_clear_lean_is_put_into_words():
    random = np.random.default_rng(0)
    means = np.repeat([[2.5, 4], [4, 4], [5.5, 4]], 40, axis=0)
    frame = pd.DataFrame(random.normal(means).round().clip(1, 7), columns=["good - bad", "a - b"])
    fit = ko.semantic_differential(frame.assign(concept=np.repeat(list("XYZ"), 40)), scale="1-7")
    assert [str(note) for note in fit.notes[1:4]] == [
        "“X” is seen most as “good”.",
        "“Y” leans clearly to neither side of any pair.",
        "“Z” is seen most as “bad”.",
    ]


def test_a_few_even_statements_are_all_chosen_whatever_their_names():
    piles = np.arange(2, 11, 2) + np.random.default_rng(0).integers(-1, 2, (30, 5))
    frame = pd.DataFrame(piles, columns=["visitor", "region", "street", "next door", "marriage"])
    assert list(ko.thurstone(frame).tables["statements"]["chosen"]) == [True] * 5


@pytest.mark.parametrize(
    "headings",
    [
        ("Value", "Consequence", "Attribute"),
        ("上位概念2", "上位概念1", "下位概念"),
        ("情緒的価値", "機能的価値", "属性"),
    ],
)
def test_headings_say_which_end_of_a_ladder_is_the_value(headings):
    steps = [("freedom", "portable", "light"), ("family", "saves money", "cheap")] * 6
    arrows = pd.DataFrame({"ladder_text": [" < ".join(ladder) for ladder in steps]})
    for frame in (pd.DataFrame(steps, columns=headings), arrows):
        rungs = ko.laddering(frame).tables["codes"].set_index("name")["rung"]
        assert list(rungs[["light", "portable", "freedom"]]) == ["attribute", "benefit", "value"]


def test_guttman_names_an_item_that_runs_the_other_way():
    level = np.random.default_rng(0).random((200, 1))
    frame = pd.DataFrame((level > [0.15, 0.3, 0.5, 0.7, 0.85]) * 1, columns=list("abcde"))
    frame["c"] = 1 - frame["c"]
    assert "“c” run against" in text_of(ko.guttman(frame))
    assert ko.guttman(frame, reverse="c").stats["reproducibility"] == 1


def test_a_ladder_that_everyone_gives_stands_out():
    frame = pd.DataFrame(
        [["light", "portable", "free"]] * 40, columns=["attribute", "benefit", "value"]
    )
    assert ko.laddering(frame).stats["beats_chance"]
