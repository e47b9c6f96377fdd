import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import konomi as ko
from tests.support import offers, refused, text_of

CARS = {
    "engine": ["petrol", "hybrid", "electric"],
    "range": ["300km", "500km"],
    "size": ["S", "M", "L"],
    "colour": ["red", "blue"],
    "price": ["low", "mid", "high"],
}


def factors(*sizes):
    return {f"x{number}": list(range(1, size + 1)) for number, size in enumerate(sizes)}


def cards_of(*sizes, **options):
    return ko.design(factors(*sizes), **options).tables["cards"].filter(like="x").astype(int)


def d_efficiency(cards):
    """By the textbook formula, with orthonormal polynomial contrasts."""
    parts = [np.ones((len(cards), 1))]
    for _, column in cards.items():
        basis = np.linalg.qr(np.vander(np.arange(column.max()), increasing=True))[0]
        parts.append(basis[column - 1, 1:] * np.sqrt(len(basis)))
    x = np.hstack(parts)
    return np.linalg.det(x.T @ x / len(x)) ** (1 / (x.shape[1] - 1))


def test_two_level_arrays_are_in_taguchi_s_order():
    l8 = ["1111111", "1112222", "1221122", "1222211", "2121212", "2122121", "2211221", "2212112"]
    rows = {
        count: ["".join(map(str, row)) for row in cards_of(*[2] * count).to_numpy()]
        for count in (3, 7, 15)
    }
    assert (rows[3], rows[7]) == (["111", "122", "212", "221"], l8)
    assert rows[15][11:13] == ["212212121211212", "221122112211221"]


@pytest.mark.parametrize(
    ("sizes", "count"),
    [
        ((2, 2, 2, 2), 8),
        ((3, 3, 3, 3), 9),
        ((2,) * 9, 12),
        ((2, 3), 6),
        ((4, 2, 2, 2), 8),
        ((3, 2, 2, 2), 12),
        ((4, 4, 2, 2, 2), 16),
        ((3, 3, 3, 2), 18),
        ((2, *[3] * 7), 18),
        ((6, 3, 3), 18),
        ((4, 3, 2, 2), 24),
        ((5, 5, 5), 25),
        ((3,) * 9, 27),
    ],
)
def test_the_smallest_orthogonal_array_is_taken(sizes, count):
    cards = cards_of(*sizes)
    assert len(cards) == len(cards.drop_duplicates()) == count
    for first, second in itertools.combinations(cards, 2):
        assert np.ptp(pd.crosstab(cards[first], cards[second]).to_numpy()) == 0


def test_without_an_array_the_cards_are_d_optimal_and_few():
    found = ko.design(factors(5, 4, 3, 3, 2), holdout_cards=3)
    table = found.tables["cards"]
    cards = table.query("holdout == 0").filter(like="x").astype(int)
    assert 13 < len(cards) <= 32
    assert len(table.drop(columns=["card", "holdout"]).drop_duplicates()) == len(cards) + 3
    assert found.stats["d_efficiency"] == pytest.approx(d_efficiency(cards))
    assert (
        d_efficiency(cards_of(2, 3, 3, 4, 4, 5, 5, 6, cards=30)) > 0.9365
    )  # AlgDesign's best of 3


def test_a_small_problem_reaches_the_optimum_by_enumeration():
    every = pd.DataFrame(itertools.product([1, 2, 3], [1, 2], [1, 2]))[1:]
    best = max(
        np.nan_to_num(d_efficiency(every.iloc[list(rows)].astype(int)).real)
        for rows in itertools.combinations(range(11), 7)
        if every.iloc[list(rows)].nunique().sum() == 7
        and np.linalg.matrix_rank(pd.get_dummies(every.iloc[list(rows)].astype(str)) * 1) == 5
    )
    assert d_efficiency(cards_of(3, 2, 2, cards=7, prohibit="x0=1 & x1=1 & x2=1")) == pytest.approx(
        best
    )


@settings(max_examples=12)
@given(
    sizes=st.lists(st.integers(2, 6), min_size=3, max_size=6),
    concepts=st.integers(2, 4),
    method=st.sampled_from(["balanced", "efficient"]),
    seed=st.integers(0, 99),
)
def test_levels_are_balanced_and_no_task_repeats_a_profile(sizes, concepts, method, seed):
    found = ko.design(
        factors(*sizes), concepts=concepts, tasks=8, versions=25, method=method, seed=seed
    )
    table = found.tables["design"]
    assert len(table) == 200 * concepts
    assert not table.drop(columns="Concept").duplicated().any()
    assert max(np.ptp(column.value_counts()) for _, column in table.filter(like="Att").items()) <= 1


@settings(max_examples=10)
@given(kind=st.sampled_from(["rating", "pairs", "choice"]), seed=st.integers(0, 99))
def test_a_prohibited_combination_never_appears(kind, seed):
    rules = ["engine=electric & size=L,M", {"size": "S", "price": "high", "colour": ["red"]}]
    extra = {"holdout_cards": 4} if kind == "rating" else {"versions": 8, "fixed_tasks": 2}
    tables = ko.design(CARS, kind=kind, prohibit=rules, seed=seed, **extra).tables
    shown = tables.get("as_shown", tables.get("cards"))
    assert shown.query("engine == 'electric' and size != 'S'").empty
    assert shown.query("size == 'S' and price == 'high' and colour == 'red'").empty


def test_balanced_tasks_overlap_somewhat_and_efficient_ones_hardly():
    balanced, efficient = (
        ko.design(factors(4, 4, 4, 4), versions=20, concepts=4, method=m)
        for m in ("balanced", "efficient")
    )
    overlap = (
        balanced.tables["design"].groupby(["Version", "Task"])["Att 1 - x0"].nunique().lt(4).mean()
    )
    assert balanced.tables["overlap"]["overlap"][0] == pytest.approx(overlap)
    assert 0.3 < balanced.stats["overlap"] < 0.7
    assert efficient.stats["overlap"] < 0.05
    assert 0.25 < ko.design(factors(3, 3, 3), kind="choice").stats["overlap"] < 0.55
    assert 0.85 < balanced.stats["d_efficiency"] < 0.97 < efficient.stats["d_efficiency"]


def test_priors_lower_the_error_at_those_priors():
    priors = {"x0": [1.5, 0, -1.5], "x1": [1, 0, -1], "x2": [1, -1]}
    plain, tuned = (
        ko.design(factors(3, 3, 2), tasks=12, method="efficient", priors=p) for p in (None, priors)
    )
    blind = ko.check_design(plain.tables["design"], priors=priors)
    assert tuned.stats["d_error"] == pytest.approx(
        ko.check_design(tuned.tables["design"], priors=priors).stats["d_error"]
    )
    assert tuned.stats["d_error"] < 0.85 * blind.stats["d_error"]


def test_expected_errors_are_those_of_a_fit():
    made = ko.design(factors(3, 4, 2), versions=10, with_none=True, sample_sizes=[400])
    design, random = made.tables["design"], np.random.default_rng(0)
    answers = (
        pd.DataFrame(random.integers(1, 5, (400, 12)))
        .add_prefix("choice")
        .assign(version=np.arange(400) % 10 + 1)
    )
    answers.columns = [*(f"choice{n}" for n in range(1, 13)), "version"]
    errors = (
        ko.logit(answers, design=design)
        .tables["part_worths"]
        .groupby("attribute")["std_error"]
        .max()
    )
    assert list(made.tables["power"]["std_error"]) == pytest.approx(
        list(errors[["x0", "x1", "x2"]]), rel=0.1
    )
    needed = made.stats["respondents_needed"]
    assert ko.check_design(design, with_none=True, sample_sizes=[needed]).tables["power"][
        "power"
    ].min() == pytest.approx(0.8, abs=0.01)


def test_partial_profiles_specific_attributes_and_conditional_prices():
    rules = {
        "specific": "engine=electric,hybrid -> range",
        "prices": ["size=L -> 30,35,40", "size=S,M -> 20,25,30"],
    }
    found = ko.design(CARS, versions=6, **rules)
    shown, codes = found.tables["as_shown"], found.tables["design"]
    assert (shown["range"].isna() == (shown["engine"] == "petrol")).all()
    assert (
        shown["price"].astype(int) == 15 + 5 * codes["Att 5 - price"] + 10 * (shown["size"] == "L")
    ).all()
    assert found.tables["balance"].groupby("attribute")["count"].agg(np.ptp).max() <= 1
    partial = ko.design(CARS, versions=5, partial=3).tables["design"].filter(like="Att")
    assert ((partial > 0).sum(axis=1) == 3).all()
    assert ((partial > 0).groupby(np.arange(180) // 3).nunique() == 1).all(axis=None)
    assert np.ptp((partial > 0).sum()) == 0
    cards = ko.design(CARS, specific=rules["specific"]).tables["cards"]
    assert (cards["range"].isna() == (cards["engine"] == "petrol")).all()


def test_maxdiff_is_balanced_in_items_pairs_and_positions():
    items = [f"item {number}" for number in range(13)]
    one = ko.design(items, tasks=13, concepts=4).tables["set_balance"]
    assert one[["min", "max"]].to_numpy().tolist() == [[4, 4], [1, 1], [1, 1]]
    found = ko.design([*items, *"abcdefg"], versions=50, concepts=5)
    table, spread = found.tables["design"], found.tables["set_balance"].eval("max - min")
    assert not table.duplicated(["Version", "Set", "Item"]).any()
    assert (table.groupby(["Version", "Item"]).size() == 3).all()
    assert (spread[0], spread[1] <= 4, spread[2] <= 3) == (0, True, True)
    assert ko.check_design(table).stats["d_efficiency"] == pytest.approx(
        found.stats["d_efficiency"]
    )


def test_a_user_s_design_is_checked(shared):
    cruise = ko.check_design(
        shared / "choice/cruise_design.csv", levels=shared / "choice/cruise_levels.csv"
    )
    assert (cruise.stats["parameters"], cruise.stats["concepts"]) == (21, 4)
    assert 0.8 < cruise.stats["d_efficiency"] < 1
    tea = pd.read_csv(shared / "conjoint/tea_cards.csv")
    codes = tea.drop(columns="profile").apply(lambda column: column.factorize()[0] + 1)
    assert ko.check_design(tea).stats["d_efficiency"] == pytest.approx(d_efficiency(codes))


def test_a_confounded_design_is_named():
    cards = pd.DataFrame({"a": list("xxyyxy"), "b": list("ppqqpq"), "c": list("mnmnnm")})
    found = ko.check_design(cards)
    assert found.stats["d_efficiency"] == 0
    assert "cannot tell the effects of “a”, “b” apart" in text_of(found)


@pytest.mark.parametrize(
    ("options", "fragment"),
    [
        ({"cards": 8}, "9 parameters"),
        ({"cards": 200}, "only 108 are possible"),
        ({"prohibit": "size=S"}, "no product with size “S”"),
        (
            {"prohibit": ["range=300km & colour=red", "range=500km & colour=blue"]},
            "“range”, “colour” apart",
        ),
        ({"prohibit": "sise=S"}, "Did you mean “size”?"),
        ({"tasks": 2, "versions": 1}, "too few for 8 parameters"),
        ({"kind": "pairs", "concepts": 3}, "does not apply"),
        ({"priors": "size=1,2"}, "needs 3 numbers"),
        ({"fixed": "size=S | size=M"}, "needs 3 products"),
        ({"kind": "maxdiff"}, "items = "),
        ({"specific": "size=S"}, "->"),
    ],
)
def test_an_impossible_request_is_explained(options, fragment):
    with refused(fragment):
        ko.design(CARS, **options)


@pytest.mark.parametrize(
    ("text", "fragment"),
    [
        ("[attributes]\n価格 = [1, 2]", "double quotes"),
        ("version = 2\n[attributes]\na = [1, 2]", "Upgrade"),
        ("[atributes]\na = [1, 2]", "Did you mean “attributes”?"),
        ("[attributes]\na = ['x', 'X']", "twice"),
        ("[attributes]\na = 'x, y'", "square brackets"),
        ("[attributes]\na = [1, 2]\n[design]\nverions = 3", "Did you mean “versions”?"),
        ("[attributes]\na = [1, 2]\n[pictures.a]\n1 = 'nowhere.png'", "nowhere.png"),
    ],
)
def test_a_mistake_in_the_study_file_is_named(text, fragment, tmp_path):
    (tmp_path / "study.toml").write_text(text, encoding="utf-8")
    with refused(fragment):
        ko.design(tmp_path / "study.toml")


def test_the_sample_of_each_study_version_opens():
    samples = sorted((Path(__file__).parents[1] / "samples").glob("study_v*.toml"))
    assert (
        [ko.design(sample).stats["fixed_tasks"] for sample in samples] == [1] * len(samples) != []
    )


def blocks(file):
    return [
        part.splitlines() for part in file.read_text(encoding="utf-8-sig").strip().split("\n\n")
    ]


@pytest.mark.parametrize("lang", ["en", "ja"])
def test_cards_come_out_with_pictures_and_a_form_whose_export_matches(lang, tmp_path):
    Image.new("RGB", (900, 600), "#ff0000").save(tmp_path / "red.jpg")
    study = """[attributes]
    "色" = ["赤", "<b>青</b>"]
    "容量" = ["+5GB", "=1+1"]
    "価格" = ["1,980円", "2,980円"]
    [pictures."色"]
    "赤" = "red.jpg"
    """
    (tmp_path / "study.toml").write_text(study, encoding="cp932")
    out = ko.design(tmp_path / "study.toml", kind="ranking").report(tmp_path / "out", lang=lang)
    reddest = [
        np.array(Image.open(out / f"cards/card_{n}.png")).astype(int) @ [1, -1, -1]
        for n in range(1, 5)
    ]
    assert [(own > 200).any() for own in reddest] == [True, True, False, False]
    assert "&lt;b&gt;青" in (out / "cards.html").read_text(encoding="utf-8")
    (_, question), (_, *rows), (_, *places) = blocks(out / "google_forms.txt")
    answers = [[places[at] for at in order] for order in ([0, 1, 2, 3], [1, 0, 2, 3], [0, 2, 1, 3])]
    export = pd.DataFrame(answers, columns=[f"{question} [{row}]" for row in rows])
    export.insert(0, "Timestamp", [f"2027/01/02 10:0{n}:00" for n in range(3)])
    export.to_csv(tmp_path / "export.csv", index=False)
    fit = ko.conjoint(
        tmp_path / "export.csv", cards=out / "tables/cards.csv", method="least-squares"
    )
    worths = fit.tables["part_worths"].set_index("level")["part_worth"]
    assert list(worths[["赤", "+5GB", "1,980円"]]) == pytest.approx([5 / 6, 0.5, -1 / 6])
    ko.design({"a": [1, 2]}).report(out)
    assert sorted(file.name for file in (out / "cards").iterdir()) == ["card_1.png", "card_2.png"]


@pytest.mark.parametrize("lang", ["en", "ja"])
def test_a_form_of_choices_matches_its_design(lang, tmp_path):
    made = ko.design(
        factors(3, 3, 2),
        versions=2,
        tasks=9,
        with_none=True,
        fixed="x0=1&x1=1&x2=1|x0=2&x1=2&x2=2|x0=3&x1=1&x2=2",
        fixed_tasks=1,
    )
    out, random, forms, numbers = made.report(tmp_path, lang=lang), np.random.default_rng(0), [], []
    for version in (1, 2):
        _, *questions, (_, heading, option) = blocks(out / f"google_forms_{version}.txt")
        picks = random.integers(1, 5, (30, 11))
        forms.append(
            pd.DataFrame(
                {q[0]: np.array(q)[own] for q, own in zip(questions, picks.T, strict=True)}
                | {heading: option}
            )
        )
        columns = [*(f"CBC_Random{n}" for n in range(1, 10)), "CBC_Fixed1", "CBC_Fixed2"]
        numbers.append(
            pd.DataFrame(picks, columns=columns).iloc[:, ::-1].assign(sys_CBCVersion_CBC=version)
        )
    files = {
        "design": out / "tables/design.csv",
        "levels": out / "tables/levels.csv",
        "holdout_tasks": "fixed",
    }
    pasted, sawtooth = (
        ko.logit(pd.concat(parts, ignore_index=True), **files) for parts in (forms, numbers)
    )
    assert pasted.to_dict()["tables"] == sawtooth.to_dict()["tables"]
    assert (pasted.stats["tasks"], pasted.stats["holdout_tasks"], pasted.stats["parameters"]) == (
        540,
        120,
        6,
    )


@pytest.mark.parametrize("lang", ["en", "ja"])
def test_a_form_of_maxdiff_sets_matches_its_design(lang, tmp_path):
    out = ko.design(list("abcdefg")).report(tmp_path, lang=lang)
    questions = blocks(out / "google_forms.txt")[1:]
    export = pd.DataFrame(
        [{q[0]: (max if n % 2 else min)(q[1:]) for n, q in enumerate(questions)}] * 3
    )
    scores = ko.maxdiff(export, design=out / "tables/design.csv", method="counts").tables["scores"]
    assert (scores["item"].iloc[0], scores["item"].iloc[-1]) == ("a", "g")


def test_with_no_versions_each_respondent_s_tasks_are_one():
    shown = offers(400, 4).drop(columns="price")
    as_versions = shown.rename(columns={"respondent": "version"})
    assert (
        ko.check_design(shown).to_dict()["tables"]
        == ko.check_design(as_versions).to_dict()["tables"]
    )


def test_the_advised_sample_has_its_power_when_tastes_differ():
    made = ko.design(factors(2, 3), kind="choice", versions=1, tasks=12, effect=0.5)
    people, random = made.stats["respondents_advised"], np.random.default_rng(0)
    assert people > 1.5 * made.stats["respondents_needed"]
    codes = made.tables["design"].iloc[:, -2:].to_numpy(int).reshape(12, 3, 2) - 1
    worths = random.normal(0, 0.5, (400, people, 5)) + random.normal(0, 0.5, (400, 1, 5)) * [
        1,
        1,
        0,
        0,
        0,
    ]
    worths[..., 2:4] += [-0.25, 0.25]
    utility = worths[..., codes[..., 0]] + worths[..., 2 + codes[..., 1]]
    chosen = (utility + random.gumbel(size=utility.shape)).argmax(axis=-1)
    level = codes[np.arange(12), chosen, 1]
    net = (level == 1).sum(axis=-1) - (level == 0).sum(axis=-1)
    power = np.mean(net.mean(axis=1) / net.std(axis=1, ddof=1) * np.sqrt(people) > 2)
    assert power == pytest.approx(0.8, abs=0.08)
