"""What the maps claim, and what they leave unsaid."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import chi2_contingency, hypergeom

import konomi as ko
from konomi.maps.category_chance import _traded
from konomi.maps.table_chance import Evidence
from tests.calibration.markets import Market
from tests.calibration.simulation import said
from tests.support import as_matrix, images, stacked_matrices

TWO_TASTES = [[1, 0.3], [-1, 0.3]]


@pytest.fixture
def random():
    return np.random.default_rng(0)


def findings(fit):
    return [note.message.id for note in fit.notes_of("finding")]


@pytest.mark.parametrize("people", [60, 6000])
def test_copies_of_rows_add_no_evidence(random, people):
    frame = pd.DataFrame(random.normal(size=(people, 8))).add_prefix("q")
    copies = frame.assign(respondent=frame.index).loc[frame.index.repeat(5)]
    once, again = (ko.pca(own).tables["eigenvalues"]["by_chance"][0] for own in (frame, copies))
    assert again - 1 == pytest.approx(once - 1, rel=0.15)
    assert findings(ko.pca(copies))[0] == "map.no_structure"


def test_only_the_axis_that_stands_out_is_interpreted(random):
    frame = pd.DataFrame(random.normal(size=(200, 6)) + random.normal(size=(200, 1)))
    assert findings(ko.pca(frame.add_prefix("q")))[1:3] == ["map.high_end", "map.unclear_axes"]


def test_one_person_in_rare_categories_neither_makes_nor_hides_a_pattern(random):
    common = random.normal(size=(200, 1))
    for strength in (0, 1):
        values = strength * common + random.normal(size=(200, 4))
        frame = pd.DataFrame(np.where(values > 0, "high", "low")).add_prefix("q")
        frame.iloc[0] = "other"
        fit = ko.correspondence(frame)
        assert fit.stats["beats_chance"] == bool(strength)
        assert not any("other" in note.render("en") for note in fit.notes_of("finding"))


def test_counts_and_percentages_with_a_base_get_the_chi_square_test():
    counts = pd.DataFrame([[30, 10, 10], [20, 40, 40], [50, 70, 80]], list("ABC"), list("xyz"))
    sizes = counts.sum(axis=1)
    for table in (counts, counts.div(sizes, axis=0).mul(100).assign(n=sizes)):
        fit = ko.correspondence(table.rename_axis("brand"))
        assert fit.stats["p_value"] == pytest.approx(chi2_contingency(counts).pvalue)
        assert len(fit.notes[0].message.args["pairs"]) == 1


def test_clear_cells_agree_with_the_exact_test(random):
    for _ in range(50):
        counts = random.poisson(random.uniform(2, 30, (3, 4)))
        rows, columns = counts.sum(axis=1, keepdims=True), counts.sum(axis=0)
        exact = counts.size * hypergeom.sf(counts - 1, counts.sum(), rows, columns)
        clear = Evidence(counts.astype(float), 0.0, 1).clear_cells()
        assert clear[exact < 0.02].all()
        assert not clear[exact > 0.15].any()


def test_traded_ticks_keep_their_margins(random):
    ticks = random.random((41, 7)) < 0.3
    traded = _traded(ticks, random)
    assert (traded != ticks).any()
    assert all((traded.sum(axis=side) == ticks.sum(axis=side)).all() for side in (0, 1))


@pytest.mark.parametrize("response", ["rating", "rank"])
def test_two_tastes_are_groups_and_one_wide_cloud_is_not(random, response):
    for centres, spread, classes in ((TWO_TASTES, 0.3, 2), ([[0, 0]], 2, 1)):
        market = Market.of(random, centres, spread=spread)
        frame = market.ratings(200)
        if response == "rank":
            frame = (frame + random.random(frame.shape)).rank(axis=1, ascending=False)
        fit = ko.mdpref(frame, response=response)
        assert (fit.stats["beats_chance"], fit.stats["classes"]) == (True, classes)
        assert fit.stats["open_share"] == pytest.approx(market.true_share(fit), abs=0.07)


def test_a_judges_repeated_rows_count_once(random):
    frame = Market.of(random, TWO_TASTES).ratings(30).rename_axis("respondent").reset_index()
    once, again = (ko.mdpref(own).stats for own in (frame, frame.loc[frame.index.repeat(3)]))
    for name in ("respondents", "open_share", "open_share_low"):
        assert again[name] == pytest.approx(once[name])


def test_few_products_are_not_rescaled(random):
    stats = ko.mdpref(Market.of(random, TWO_TASTES, products=5).ratings(30)).stats
    assert stats["variance_explained"] == pytest.approx(stats["variance_as_rated"])


@pytest.mark.parametrize("items", [(4, 3, 2), (4, 3, 1)])
def test_positioning_draws_the_axis_of_preference(random, items):
    person, product = np.divmod(np.arange(600), 6)
    seen = random.normal(0, 0.7, (6, 3))[product] + random.normal(0, 0.7, (600, 3))
    values = (seen / seen.std(axis=0)).repeat(items, axis=1)
    frame = pd.DataFrame(values + random.normal(0, 0.5, values.shape)).add_prefix("q")
    frame = frame.assign(id=person, product=product, overall=seen[:, 2] + random.normal(size=600))
    fit = ko.positioning(frame)
    assert 2 in fit.axes.shown
    assert fit.notes[0].message.args["items"][0] in ("q7", "q8")
    assert ko.positioning(frame, axes="1,2").axes.shown == (0, 1)


def test_random_preference_on_real_images_names_nothing(random):
    fit = ko.positioning(images().assign(overall=random.integers(1, 8, 300)))
    assert (fit.stats["beats_chance"], fit.stats["products_differ"]) == (False, True)
    assert findings(fit)[0] == "positioning.points_nowhere"
    assert not said(fit, "positioning.candidates", "open.expected", "open.grouped")


def test_positioning_takes_many_products(random):
    fit = ko.positioning(Market.of(random, [[1, 0]], products=100, scatter=0.5).images(20))
    assert fit.stats["products_differ"]


def test_a_flip_changes_no_share():
    plain, flipped = (ko.positioning(images(), flip=own).stats for own in (None, "1"))
    assert flipped["open_share"] == pytest.approx(plain["open_share"], abs=1e-4)


def test_a_line_has_one_axis_and_random_distances_none(random):
    line = cdist(*[random.normal(size=(12, 1))] * 2)
    noise = np.triu(random.uniform(0, 0.1, line.shape), 1)
    options = {"similarities": False, "level": "interval", "starts": 1}
    assert ko.mds(as_matrix(line + noise + noise.T), **options).stats["clear_axes"] == 1
    fit = ko.mds(as_matrix(noise + noise.T), **options)
    assert findings(fit) == ["mds.chance_table"]
    placed = ko.place(fit, products=as_matrix(noise + noise.T)[:1])
    assert findings(placed)[0] == "map.placed_by_chance"


def test_tight_clusters_do_not_collapse(random):
    places = np.repeat([[0, 0], [6, 0], [3, 5]], 4, axis=0) + random.normal(0, 0.5, (12, 2))
    noise = np.triu(random.uniform(0, 1.5, (12, 12)), 1)
    fit = ko.mds(as_matrix(cdist(places, places) + noise + noise.T), starts=2)
    assert np.sort(cdist(fit.places, fit.places))[:, 1].min() > 0.01


def test_people_are_named_only_if_their_weights_differ(random):
    frame, places, _ = stacked_matrices()
    assert said(ko.indscal(frame, starts=1), "mds.weights_differ")
    noises = np.triu(random.uniform(0, 0.5, (6, 10, 10)), 1)
    parts = {
        f"s{n}": as_matrix(cdist(places, places) + own + own.T) for n, own in enumerate(noises)
    }
    alike = pd.concat(parts, names=["subject"]).reset_index(0)
    assert said(ko.indscal(alike, starts=1), "mds.same_weights")


def test_a_habit_of_rating_high_is_no_driver():
    random, claims = np.random.default_rng(0), 0
    for _ in range(10):
        answers = random.integers(1, 6, (400, 5)) + random.integers(0, 3, (80, 1)).repeat(5, axis=0)
        frame = pd.DataFrame(answers, columns=[*"abcd", "overall"])
        frame = frame.assign(respondent=np.arange(80).repeat(5), brand=list("PQRST") * 80)
        claims += ko.positioning(frame, product="brand").stats["beats_chance"]
    assert claims <= 2


def test_a_column_named_weight_is_no_product():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(1, 8, (100, 6)), columns=list("ABCDEF"))
    fit = ko.mdpref(frame.assign(weight=random.lognormal(1, 0.9, 100)))
    assert fit.stats["products"] == 6
