import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats.contingency import association

import konomi as ko
from tests.support import ITEMS, people, refused, text_of
from tests.support import R_DRIVERS as R

FIVE, THREE = "sex,region,age,taste,look", ["taste", "noise", "look"]


def test_trees_equal_rpart():
    means = ko.tree(people(), target="spend", columns=FIVE, depth=3, min_leaf=10).tables[
        "segments"
    ]["mean"]
    assert sorted(means) == pytest.approx(R["tree"])
    rates = ko.tree(people(), target="buy", columns=FIVE, depth=3, min_leaf=10).tables["segments"][
        "rate"
    ]
    assert sorted(set(rates)) == pytest.approx(R["class_tree"])


def test_a_classroom_tree_is_grown_in_full():
    frame = pd.DataFrame(
        {
            "No": range(1, 13),
            "age": ["20s"] * 3 + ["40s"] * 4 + ["30s"] * 5,
            "height": [1, 2, 3, 1, 2, 8, 9, 1, 2, 3, 4, 5],
            "buys": list("yyyyynnnnnnn"),
        }
    )
    fit = ko.tree(frame, target="buys", min_leaf=1)
    first = fit.tables["candidates"].iloc[0]
    assert (first["variable"], first["phi"]) == ("age", pytest.approx(0.714, abs=5e-4))
    assert set(fit.tables["segments"]["segment"]) == {
        "age = 30s",
        "age = 20s, 40s & height ≤ 5.5",
        "age = 20s, 40s & height > 5.5",
    }
    assert list(fit.predict(frame)["predicted"]) == list(frame["buys"])
    assert fit.tables["segments"]["lift"][0] == pytest.approx(12 / 5)


@given(st.integers(0, 999), st.sampled_from([(6, 3), (14, 2)]))
def test_the_best_of_all_subsets_is_found(seed, sizes):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"x": random.integers(sizes[0], size=300), "y": random.integers(sizes[1], size=300)}
    )
    counts = pd.crosstab(frame["x"], frame["y"]).to_numpy()
    left = np.array(list(itertools.product([0, 1], repeat=len(counts) - 1))[1:]) @ counts[1:]
    best = left[
        (
            (
                left**2 / left.sum(axis=1)[:, None]
                + (counts.sum(axis=0) - left) ** 2 / (300 - left.sum(axis=1))[:, None]
            )
            / counts.sum(axis=0)
        )
        .sum(axis=1)
        .argmax()
    ]
    fit = ko.tree(frame, target="y", categorical="x,y", depth=1)
    assert fit.tables["candidates"].iloc[0, -1] == pytest.approx(
        association(np.array([best, counts.sum(axis=0) - best]))
    )


@pytest.mark.parametrize("kind", ["class", "number"])
def test_noise_gives_no_tree(kind):
    sizes = []
    for seed in range(30):
        random = np.random.default_rng(seed)
        frame = pd.DataFrame(random.normal(size=(300, 6)), columns=list("abcdey")).assign(
            f=random.choice(list("pqrstu"), 300)
        )
        sizes.append(
            ko.tree(frame.assign(y=frame["y"] > 0) if kind == "class" else frame, target="y").stats[
                "leaves"
            ]
        )
    assert np.mean(np.array(sizes) > 1) <= 1 / 30


def test_true_segments_are_found_through_gaps_in_any_row_order():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": random.choice(["20s", "30s", "40s", "50s"], 3000),
            "income": random.normal(500, 100, 3000),
            "noise": random.normal(size=3000),
        }
    )
    frame.loc[random.random(3000) < 0.15, "income"] = np.nan
    keen = frame["age"].isin(["20s", "40s"]) & ~(frame["income"] <= 520)
    frame["buys"] = (random.random(3000) < np.where(keen, 0.4, 0.05)).astype(int)
    fit = ko.tree(frame, target="buys")
    assert fit.stats["leaves"] == 3
    assert ((fit.predict(frame)["P(1)"] > 0.2) == keen).mean() > 0.98
    assert "(no answer)" in fit.tables["segments"]["segment"][0]
    pd.testing.assert_frame_equal(
        ko.tree(frame.sample(frac=1, random_state=0), target="buys").tables["sizes"],
        fit.tables["sizes"],
    )


def test_a_tree_s_weights_count_as_repeats():
    frame = people().assign(w=np.arange(240) % 3 + 1)
    fits = [
        ko.tree(own, target="spend", columns=FIVE, depth=2, weight=weight)
        for own, weight in ((frame, "w"), (frame.loc[frame.index.repeat(frame["w"])], None))
    ]
    assert list(fits[0].tables["segments"]["mean"]) == pytest.approx(
        list(fits[1].tables["segments"]["mean"])
    )


@pytest.mark.parametrize("method", ["ward", "single", "complete", "average"])
def test_linkages_equal_hclust(method):
    assert list(
        ko.cluster(people()[THREE][:25], method=method).tables["merges"]["distance"]
    ) == pytest.approx(R["heights"][method])


def test_the_students_merge_as_published():
    fit = ko.cluster("example:students", method="centroid")
    assert list(fit.tables["merges"]["distance"]) == pytest.approx(
        [2.449, 3.391, 4.243, 5.148, 10.077], abs=5e-4
    )
    assert (
        list(fit.tables["memberships"]["class"])
        == [1, 2, 2, 2, 1, 1]
        == list(fit.predict("example:students")["predicted"])
    )
    assert "not standardised" in text_of(fit)


def test_distances_and_their_limits():
    rows = people()[THREE][:25]
    assert list(
        ko.cluster(rows, method="average", distance="manhattan").tables["merges"]["distance"]
    ) == pytest.approx(R["manhattan"])
    mixed = pd.DataFrame(rows.to_numpy() @ [[1, 5, 0], [0, 1, 0], [2, 0, 90]], columns=THREE)
    first, second = (
        list(ko.cluster(own, distance="mahalanobis").tables["merges"]["distance"])
        for own in (rows, mixed)
    )
    assert first == pytest.approx(second)
    with refused("Manhattan"):
        ko.cluster(rows, method="ward", distance="manhattan")
    with refused("kmeans"):
        ko.cluster(pd.DataFrame(np.random.default_rng(0).random((15_001, 2))), method="ward")


def test_kmeans_equals_r_and_finds_true_clusters():
    assert ko.cluster(people()[THREE], method="kmeans", classes=3).stats[
        "variance_explained"
    ] == pytest.approx(R["kmeans"], abs=2e-4)
    random = np.random.default_rng(0)
    truth = random.choice(3, 6000, p=[0.5, 0.3, 0.2])
    frame = pd.DataFrame(
        np.eye(3)[truth] * 7 + random.normal(size=(6000, 3)), columns=list("abc")
    ) * [1, 1000, 1]
    fit = ko.cluster(frame, classes="2-5", starts=5)
    assert list(ko.read_table(frame, respondents=fit)["class"]) == list(truth + 1)
    assert "after standardising" in text_of(fit)


def test_latent_structure_equals_plain_em_in_r():
    fit, expected = ko.latent_structure(people()[ITEMS]), R["classes"]
    assert [fit.stats[name] for name in ("classes", "log_likelihood", "bic")] == pytest.approx(
        [2, expected["log_likelihood"], expected["bic"]], abs=2e-3
    )
    assert list(fit.tables["classes"]["share"]) == pytest.approx(expected["shares"], abs=1e-3)
    assert list(fit.predict(people())["predicted"]) == list(fit.tables["memberships"]["class"])
    with refused("at most 2"):
        ko.latent_structure(people()[ITEMS[:3]] > 2, classes=3)


def test_latent_structure_recovers_the_truth_through_gaps():
    random, truth = (
        np.random.default_rng(0),
        np.array([[0.9] * 6, [0.85] * 3 + [0.15] * 3, [0.1] * 6]),
    )
    answers = random.random((5000, 6)) < truth[random.choice(3, 5000, p=[0.5, 0.3, 0.2])]
    fit = ko.latent_structure(
        pd.DataFrame(np.where(random.random((5000, 6)) < 0.1, np.nan, answers)), classes="1-4"
    )
    assert fit.tables["probabilities"].query("level == '1'")["share"].to_numpy() == pytest.approx(
        truth.T.ravel(), abs=0.04
    )


def test_clusters_of_two_ratings_are_not_cut_into_their_ties():
    random = np.random.default_rng(2)
    centres = np.array([[1.7, 1.7], [4.3, 1.7], [3, 4.3]])[random.integers(3, size=300)]
    fit = ko.cluster(
        pd.DataFrame(random.normal(centres, 0.6).round().clip(1, 5), columns=["a", "b"])
    )
    assert (fit.stats["beats_chance"], fit.stats["classes"]) == (True, 3)


@pytest.mark.parametrize("analysis", [ko.cluster, ko.latent_structure])
def test_forced_classes_of_noise_are_a_convenient_split(analysis):
    frame = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (150, 4)), columns=list("abcd"))
    fit = analysis(frame, classes=3)
    assert fit.stats["beats_chance"] is False and fit.tables["memberships"]["class"].nunique() == 3
    assert "convenient split" in str(fit.notes[0])


def test_the_best_segment_is_quoted_at_what_a_new_sample_shows():
    errors = []
    for seed in range(15):
        random = np.random.default_rng(seed)
        frame = pd.DataFrame(random.normal(size=(300, 6)), columns=list("abcdey"))
        truth = 1.0 * (frame["a"] > 0)
        fit = ko.tree(frame.assign(y=frame["y"] + truth), target="y", depth=3, min_leaf=10)
        best = fit.tables["segments"].iloc[0]
        members = fit.tables["memberships"]["class"] == best["node"]
        errors.append(best[["mean", "in_new_sample"]].to_numpy(float) - truth[members].mean())
    in_sample, expected = np.mean(errors, axis=0)
    assert abs(expected) < 0.15 and in_sample > 0.5


def test_latent_structure_reaches_one_maximum_from_any_seed():
    """Random starts alone end between -1580.49 and this."""
    fits = [ko.latent_structure(people()[ITEMS], classes=4, seed=seed) for seed in range(3)]
    assert [fit.stats["log_likelihood"] for fit in fits] == pytest.approx([-1580.06] * 3, abs=0.02)


def test_a_stray_row_does_not_hide_the_clusters():
    random = np.random.default_rng(0)
    rows = 6 * np.eye(3)[np.arange(150) % 3] + random.normal(size=(150, 3))
    fit = ko.cluster(pd.DataFrame([*rows, [40, 40, 40]], columns=list("abc")), standardise=False)
    assert list(fit.tables["classes"]["rows"]) == [50, 50, 50, 1]
    assert "Class 3" in text_of(fit) and "Class 4" not in text_of(fit)
