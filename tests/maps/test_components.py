import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import konomi as ko
from tests.support import REFERENCE, images, refused, text_of

R = json.loads((REFERENCE / "maps.json").read_text())
ITEMS = [f"q{number}" for number in range(1, 10)]


def axes(fit, table):
    return fit.tables[table][fit.axes.columns].to_numpy()


def turn(ours, theirs):
    """The reordering and flips that take R's axes to ours."""
    theirs = np.array(theirs)
    cosines = (theirs / np.linalg.norm(theirs, axis=0)).T @ (ours / np.linalg.norm(ours, axis=0))
    return np.sign(cosines) * (np.abs(cosines) == np.abs(cosines).max(axis=0))


def assert_same_axes(ours, theirs, tolerance=1e-5):
    assert ours == pytest.approx(theirs @ turn(ours, theirs), abs=tolerance)


def test_components_equal_prcomp():
    fit = ko.pca(images()[ITEMS])
    assert fit.stats["components"] == 3
    assert list(fit.tables["eigenvalues"]["eigenvalue"]) == pytest.approx(R["eigenvalues"])
    assert_same_axes(axes(fit, "loadings"), R["loadings"])
    assert_same_axes(axes(fit, "scores")[:5], R["scores"])
    assert np.linalg.norm(axes(fit, "eigenvectors"), axis=0) == pytest.approx(1)
    assert_same_axes(
        axes(ko.pca(images()[ITEMS], rotation="varimax"), "loadings"), R["component_varimax"]
    )


@pytest.mark.parametrize("rotation", ["none", "varimax", "promax", "oblimin"])
def test_factors_equal_factanal_and_gparotation(rotation):
    fit, ml = ko.factor_analysis(images()[ITEMS], rotation=rotation), R["ml"]
    assert_same_axes(axes(fit, "loadings"), ml[rotation], 2e-4)
    assert list(fit.tables["loadings"]["uniqueness"]) == pytest.approx(ml["uniquenesses"], abs=1e-4)
    found = [fit.stats[name] for name in ("chi_square", "kmo", "bartlett_chi_square")]
    assert found == pytest.approx([ml["chi_square"], R["kmo"], R["bartlett"]], rel=1e-5)
    order = turn(axes(fit, "loadings"), ml[rotation])
    if rotation == "oblimin":
        assert axes(fit, "axis_correlations") == pytest.approx(
            order.T @ ml["phi"] @ order, abs=1e-4
        )
    if rotation == "none":
        assert axes(fit, "scores")[:5] == pytest.approx(ml["scores"] @ order, abs=1e-3)


@pytest.mark.parametrize("method", ["minres", "pa"])
def test_other_extractions_equal_psych(method):
    fit = ko.factor_analysis(images()[ITEMS], method=method)
    assert list(fit.tables["loadings"]["communality"]) == pytest.approx(R[method], abs=1e-3)


def test_a_correlation_matrix_or_its_triangle_gives_the_same(tmp_path):
    matrix, fit = images()[ITEMS].corr(), ko.factor_analysis(images()[ITEMS])
    matrix.where(np.tri(9, dtype=bool)).to_csv(tmp_path / "r.csv")
    for source in (matrix, tmp_path / "r.csv"):
        found = ko.factor_analysis(source, sample_size=300)
        assert axes(found, "loadings") == pytest.approx(axes(fit, "loadings"), abs=1e-5)


def test_true_loadings_are_recovered_also_with_many_gaps():
    random, truth = np.random.default_rng(0), np.kron(np.eye(2), [[0.8], [0.7], [0.6], [0.5]])
    noise = random.normal(size=(6000, 8)) * np.sqrt(1 - (truth**2).sum(axis=1))
    frame = pd.DataFrame(random.normal(size=(6000, 2)) @ truth.T + noise).add_prefix("q")
    for data in (frame, frame.mask(random.random(frame.shape) < 0.25)):
        assert_same_axes(axes(ko.factor_analysis(data), "loadings"), truth, 0.06)


def test_noise_has_no_axes_and_a_heywood_case_is_named():
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(200, 8))).add_prefix("q")
    assert "map.no_structure" in [note.message.id for note in ko.pca(noise).notes]
    names = ["a", "b", "c"]
    matrix = pd.DataFrame([[1, 0.8, 0.7], [0.8, 1, 0.4], [0.7, 0.4, 1]], names, names)
    fit = ko.factor_analysis(matrix, sample_size=100)
    assert [n.message.args["names"] for n in fit.notes if n.message.id == "map.heywood"] == [("a",)]


def test_axes_take_names_and_flips_and_new_rows():
    plain, fit = ko.pca("example:students"), ko.pca("example:students", names="理系,総合", flip=1)
    assert axes(fit, "scores") == pytest.approx(axes(plain, "scores") * [-1, 1])
    assert "理系" in str(fit.figures["scores"].x_label)
    assert fit.predict("example:students").iloc[:, 1:].to_numpy() == pytest.approx(fit.places)


def test_awkward_tables_get_an_answer_or_a_cause():
    frame = images()[ITEMS]
    fit = ko.pca(frame.assign(same=3))
    assert fit.stats["items"] == 9
    assert "same" in text_of(fit)
    assert ko.pca(frame[:5]).tables["eigenvalues"]["eigenvalue"].sum() == pytest.approx(9)
    with refused("5 rows"):
        ko.factor_analysis(frame[:5])
    with refused("q1", "twin"):
        ko.factor_analysis(frame.assign(twin=frame["q1"] * 2))
    with refused("5"):
        ko.factor_analysis(frame, factors=6)


@given(st.integers(0, 999), st.floats(1e-3, 1e4))
def test_units_and_row_order_change_nothing(seed, unit):
    frame = images()[ITEMS]
    other = frame.sample(frac=1, random_state=seed).assign(q2=lambda own: own["q2"] * unit + 50)
    assert axes(ko.pca(other, components=3), "loadings") == pytest.approx(
        axes(ko.pca(frame), "loadings")
    )


def test_a_weight_counts_as_repeats():
    frame = images()[ITEMS].assign(w=np.arange(300) % 3 + 1)
    weighted, repeated = (
        ko.pca(frame, weight="w"),
        ko.pca(frame.loc[frame.index.repeat(frame["w"]), ITEMS]),
    )
    assert axes(weighted, "loadings") == pytest.approx(axes(repeated, "loadings"))


def test_positioning_equals_r():
    fit = ko.positioning(images())
    order, vector = turn(fit.places, R["positions"]), fit.tables["preference_vector"]
    assert list(fit.tables["loadings"]["item"]) == ITEMS
    assert fit.places == pytest.approx(R["positions"] @ order, abs=1e-6)
    assert list(vector["estimate"]) == pytest.approx(R["vector"]["estimate"] @ order)
    assert list(vector["std_error"]) == pytest.approx(R["vector"]["std_error"], rel=1e-5)
    assert fit.stats["r_squared"] == pytest.approx(R["vector"]["r_squared"])
    assert list(fit.tables["drivers"]["item"][:3]) == ["q1", "q2", "q3"]


@pytest.mark.parametrize("rotation", ["varimax", "promax"])
@pytest.mark.parametrize("standardised", [False, True])
def test_rotation_carries_positions_and_the_vector_along(rotation, standardised):
    plain = ko.positioning(images())
    fit = ko.positioning(images(), rotation=rotation, standardised=standardised)
    liking = [own.places @ own.tables["preference_vector"]["estimate"] for own in (plain, fit)]
    assert liking[1] == pytest.approx(liking[0])
    assert np.abs(fit.places - plain.places).max() > 0.3
    assert fit.predict(images()).iloc[:, 1:].to_numpy() == pytest.approx(fit.places)


def test_ellipses_cover_the_true_position():
    random, inside = np.random.default_rng(0), []
    truth = random.normal(size=(20, 4))
    for _ in range(15):
        values = truth + random.normal(size=(25, 1, 4)) * 0.5 + random.normal(size=(25, 20, 4))
        frame = pd.DataFrame(values.reshape(-1, 4), columns=list("abcd"))
        fit = ko.positioning(
            frame.assign(id=np.arange(500) // 20, product=np.arange(500) % 20), components=2
        )
        gaps = (
            fit.predict(pd.DataFrame(truth, columns=list("abcd"))).iloc[:, 1:].to_numpy()
            - fit.places
        )
        roots = np.array(fit.figures["map"].layers[0].ellipses)[:, [[0, 1], [1, 2]]]
        inside += list(np.linalg.norm(np.linalg.solve(roots, gaps[..., None]), axis=(1, 2)) < 1)
    assert 0.9 < np.mean(inside) < 0.99


def test_subgroups_get_their_own_maps_and_vectors():
    frame = images().assign(
        sex=lambda own: np.where(own["respondent"] % 2, "f", "m"),
        age=lambda own: 20 + own["respondent"],
    )
    frame.loc[frame["sex"] == "m", "overall"] *= -1
    fit = ko.positioning(frame, by="sex", axes="1,3")
    first = fit.tables["group_vectors"].query("axis == 1")["estimate"]
    assert first.prod() < 0
    assert fit.stats["items"] == 9
    assert "positioning.groups_differ" in [note.message.id for note in fit.notes]
    assert fit.figures["map_2"].layers[0].y == pytest.approx(
        list(fit.tables["group_positions"]["component_3"][6:])
    )
