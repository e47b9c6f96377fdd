import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import procrustes
from scipy.spatial.distance import cdist, pdist
from sklearn.isotonic import IsotonicRegression

import konomi as ko
from tests.support import (
    REFERENCE,
    as_matrix,
    ideal_ratings,
    images,
    refused,
    stacked_matrices,
    text_of,
)

R = json.loads((REFERENCE / "maps.json").read_text())
TRUTH = np.random.default_rng(0).normal(size=(15, 2))
DISTANCES = cdist(TRUTH, TRUTH)


def misfit(first, second):
    return procrustes(first, second)[2]


def test_classical_and_ordinal_scaling_equal_r():
    rows = images().filter(like="q")[:20]
    classical = ko.mds(rows, level="classical", standardise=True)
    assert np.abs(classical.places) == pytest.approx(np.abs(R["classical"]), abs=1e-6)
    ordinal = ko.mds(rows, level="ordinal", standardise=True, starts=1)
    assert ordinal.stats["stress"] == pytest.approx(R["stress"], abs=5e-4)
    given, found = pdist(rows / rows.std()), pdist(ordinal.places)
    gaps = found - IsotonicRegression().fit_transform(given, found)
    assert ordinal.stats["stress"] == pytest.approx(np.linalg.norm(gaps) / np.linalg.norm(found))


def test_every_layout_recovers_the_map():
    first, second = np.triu_indices(15, 1)
    names = np.array([f"p{number:02}" for number in range(15)])
    pairs = pd.DataFrame({"a": names[first], "b": names[second], "d": pdist(TRUTH)})
    for source, options in (
        (as_matrix(DISTANCES**3), {}),
        (as_matrix(np.where(np.tri(15), DISTANCES, np.nan)), {"level": "metric"}),
        (as_matrix(np.tril(DISTANCES)), {}),
        (as_matrix(np.exp(-DISTANCES)), {"similarities": True}),
        (pairs.sample(frac=0.8, random_state=0), {"level": "ratio"}),
        (
            pairs.assign(d=pairs["d"].mask(pairs.index == 3, 99), w=1 * (pairs.index != 3)),
            {"weight": "w"},
        ),
    ):
        assert misfit(TRUTH, ko.mds(source, **options).places) < 0.005


def test_tied_values_may_come_apart_or_not():
    coarse = as_matrix(np.ceil(DISTANCES))
    loose, tied = (ko.mds(coarse, ties=ties).stats["stress"] for ties in ("primary", "secondary"))
    assert loose < 0.01 < 0.05 < tied


def test_a_matrix_the_wrong_way_round_or_asymmetric_is_caught():
    hollow = np.where(np.eye(15), np.nan, 9 - DISTANCES)
    for values in (9 - DISTANCES, hollow, np.nan_to_num(hollow)):
        with refused("--similarities"):
            ko.mds(as_matrix(values))
    with refused("p0", "p1", "--symmetrise"):
        ko.mds(as_matrix(DISTANCES + np.eye(15, k=1) * np.linspace(2, 1, 15)))
    with refused("3"):
        ko.mds(as_matrix(DISTANCES[:3, :3]), dimensions=3)


def test_a_new_object_is_placed_from_its_distances():
    fit = ko.mds(as_matrix(DISTANCES[:14, :14]), level="ratio")
    placed = ko.place(fit, products=as_matrix(DISTANCES)[14:]).tables["positions"]
    assert cdist(placed[fit.axes.columns], fit.places)[0] == pytest.approx(
        DISTANCES[14, :14], abs=1e-3
    )


def test_indscal_recovers_the_axes_and_the_weights():
    frame, places, weights = stacked_matrices()
    fit = ko.indscal(frame)
    alike = np.abs(np.corrcoef(fit.places.T, places.T)[:2, 2:])
    assert alike.max(axis=1) == pytest.approx(1, abs=1e-4)
    ours = fit.tables["weights"][fit.axes.columns].to_numpy()
    true = (weights * places.var(axis=0))[:, alike.argmax(axis=1)]
    assert ours[:, 0] / ours[:, 1] == pytest.approx(true[:, 0] / true[:, 1], rel=0.01)


def test_the_cars_give_the_published_values():
    fit = ko.mdpref("example:cars", properties="mpg,reliable,ride")
    assert fit.stats["variance_as_rated"] == pytest.approx(0.6749, abs=5e-5)
    assert fit.stats["variance_explained"] == pytest.approx(0.8024, abs=5e-5)
    names = ["vector", "vector_monotone", "ideal_point", "ideal_point_monotone"]
    published = [
        [0.447, 0.480, 0.504, 0.506],
        [0.646, 0.849, 0.646, 0.854],
        [0.014, 0.253, 0.055, 0.311],
    ]
    found = fit.tables["properties"][[f"{name}_r_squared" for name in names]]
    assert found.to_numpy() == pytest.approx(np.array(published), abs=1.5e-3)


def test_mdpref_recovers_vectors_through_gaps_and_flat_judges():
    random = np.random.default_rng(0)
    values = random.normal(size=(80, 2)) @ TRUTH.T
    values[random.random(values.shape) < 0.1], values[0] = np.nan, 3
    fit = ko.mdpref(pd.DataFrame(values).add_prefix("p"), monotone=False, rotation="varimax")
    assert (fit.stats["respondents"], fit.stats["variance_explained"]) == (
        79,
        pytest.approx(1, abs=1e-4),
    )
    assert np.linalg.lstsq(fit.places, TRUTH - TRUTH.mean(axis=0))[1] == pytest.approx(0, abs=1e-3)


def test_ranks_must_be_declared_and_point_the_other_way():
    frame = ideal_ratings()[0].set_index("respondent")
    ranks = frame.rank(axis=1, ascending=False)
    with refused("--response"):
        ko.mdpref(ranks)
    assert ko.mdpref(ranks, response="rank").places == pytest.approx(
        ko.mdpref(13 - ranks, response="rating").places
    )


@pytest.mark.parametrize("noise", [0, 0.2])
def test_unfolding_recovers_ideal_points_from_ranks(noise):
    frame, places, ideals = ideal_ratings(noise=noise)
    fit = ko.unfolding(frame.set_index("respondent").rank(axis=1, ascending=False), response="rank")
    ours = np.vstack([fit.places, fit.tables["ideal_points"][fit.axes.columns]])
    assert (
        misfit(np.vstack([places, ideals]), ours) < 0.05 + noise / 4
    )  # ranks bound the outer points only


def test_prefmap_finds_vectors_ideal_points_and_anti_ideal_points():
    fit = ko.mds(as_matrix(DISTANCES), level="ratio")
    far = ((fit.places - [0.3, -0.2]) ** 2).sum(axis=1)
    rated = fit.points.assign(line=fit.places @ [1, 2], near=-far, away=far)
    found = ko.prefmap(fit, properties=rated)
    table = found.tables["properties"]
    assert list(table["fit"]) == ["vector", "ideal_point", "anti_ideal_point"]
    expected = np.array([np.array([1, 2]) / 5**0.5, [0.3, -0.2], [0.3, -0.2]])
    assert table[fit.axes.columns].to_numpy() == pytest.approx(expected)
    assert "anti_ideal" in [layer.kind for layer in found.figures["map"].layers]


def test_open_space_finds_the_unserved_ideal_and_the_groups():
    turns = np.arange(10) * np.pi / 5
    ring = 2 * np.column_stack([np.cos(turns), 0.8 * np.sin(turns)])
    fit, random = ko.mds(as_matrix(cdist(ring, ring)), level="ratio"), np.random.default_rng(0)
    ideals = np.repeat([[0.6, 0], [-2, 0]], [70, 30], axis=0) + random.normal(0, 0.05, (100, 2))
    liking = pd.DataFrame(
        -cdist(ideals, fit.places, "sqeuclidean"), columns=fit.points["name"].tolist()
    )
    found = ko.prefmap(fit, preferences=liking)
    best = found.tables["open_space"].iloc[0]
    spot = best[fit.axes.columns].to_numpy(float)
    counted = (np.linalg.norm(ideals - spot, axis=1) < cdist(ideals, fit.places).min(axis=1)).mean()
    assert best["share"] == pytest.approx(counted) == pytest.approx(0.7)
    assert list(found.tables["taste_groups"]["share"]) == pytest.approx([0.7, 0.3])


def test_correspondence_equals_mass():
    expected = R["correspondence"]
    counts = pd.DataFrame(expected["counts"], list("ABCDEF"), list("wxyz"))
    raw = (
        counts.stack()
        .pipe(lambda own: own.index.repeat(own))
        .to_frame(index=False, name=["r", "c"])
    )
    more = counts.assign(Total=counts.sum(axis=1))
    more.loc["again"] = more.loc["A"] * 3
    for fit in (
        ko.correspondence(counts),
        ko.correspondence(raw),
        last := ko.correspondence(more, supplementary="again"),
    ):
        assert list(fit.tables["eigenvalues"]["correlation"][:2]) == pytest.approx(
            expected["correlations"]
        )
        for side in ("rows", "columns"):
            ours = fit.tables[side][fit.axes.columns].to_numpy()[:6]
            assert np.abs(ours) == pytest.approx(np.abs(expected[side]), abs=1e-6)
    assert last.places[-1] == pytest.approx(last.places[0])
    assert "Total" in text_of(last)


def test_multiple_correspondence_equals_mass():
    bands = images()[["q1", "q2", "q4", "q7"]].apply(
        pd.cut, bins=[-9, 3.5, 4.5, 99], labels=list("lmh")
    )
    fit = ko.correspondence(bands.assign(twin=bands["q1"]), supplementary="twin")
    assert list(fit.tables["eigenvalues"]["eigenvalue"][:3]) == pytest.approx(R["multiple"])
    places = fit.tables["categories"][fit.axes.columns].to_numpy()
    assert places[-3:] == pytest.approx(places[:3])
    assert fit.predict(bands).iloc[:, 1:].to_numpy() == pytest.approx(fit.places)


def test_published_maps(shared):
    ekman = ko.mds(shared / "maps/ekman_similarities.csv", similarities=True, level="ordinal")
    assert ekman.stats["stress"] == pytest.approx(0.0233, abs=3e-4)
    assert ko.indscal(shared / "maps/helm_dissimilarities.csv").stats["respondents"] == 16
    third = ko.correspondence(shared / "worked/quantification.csv", columns="A1,A2,A3")
    assert list(third.tables["eigenvalues"]["eigenvalue"][:3]) == pytest.approx(
        [0.49466, 0.42424, 0.34571], abs=1e-5
    )


def test_breakfast_does_not_collapse(shared):
    fit = ko.unfolding(shared / "maps/breakfast_rankings.csv", response="rank")
    ideals = fit.tables["ideal_points"][fit.axes.columns].to_numpy()
    distances = cdist(ideals, fit.places)
    assert np.median(distances.std(axis=1) / distances.mean(axis=1)) > 0.35
    assert 0.4 < ideals.std() / fit.places.std() < 2.5
    assert fit.stats["r_squared"] > 0.75


def test_products_names_may_stand_in_any_column():
    frame = images()
    means = frame.groupby("product")[["q1", "q5"]].mean().reset_index()
    first, last = (
        ko.prefmap(ko.positioning(frame), properties=own) for own in (means, means.iloc[:, ::-1])
    )
    assert last.stats["r_squared"] == pytest.approx(first.stats["r_squared"])
