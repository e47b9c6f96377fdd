import numpy as np
import pandas as pd
import pytest

import konomi as ko
from tests.support import (
    answered,
    choices,
    offers,
    ranks,
    refused,
    segmented,
    text_of,
    utility,
    varied,
    with_fixed_task,
)


def by_hand(fit, held, **options):
    probability = fit.predict(held, **options)["probability"].to_numpy().reshape(-1, 3)
    chosen = held["chosen"].to_numpy().reshape(-1, 3) == 1
    return np.mean(probability.argmax(axis=1) == chosen.argmax(axis=1)), np.log(
        probability[chosen]
    ).sum()


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("logit", {}),
        ("latent_class", {"classes": 2}),
        ("mixed_logit", {}),
        ("hierarchical_bayes", {"iterations": 64}),
    ],
)
def test_every_model_is_tested_on_each_person_s_last_tasks(model, options):
    frame = segmented(80, 11)
    frame["task"] = "Q" + frame["task"].astype(str)
    last = frame["task"].isin(["Q10", "Q11"])
    fit = getattr(ko, model)(frame.sample(frac=1, random_state=0), holdout=2, **options)
    assert (fit.stats["tasks"], fit.stats["holdout_tasks"]) == (720, 160)
    found = fit.stats["holdout_hit_rate"], fit.stats["holdout_log_likelihood"]
    assert found == pytest.approx(by_hand(fit, frame[last], individual=True), rel=1e-6)
    other = frame.assign(chosen=frame["chosen"].where(~last, (frame["alternative"] == 1) * 1))
    blind = getattr(ko, model)(other, holdout=2, **options)
    pd.testing.assert_frame_equal(blind.tables["part_worths"], fit.tables["part_worths"])


def test_fixed_tasks_give_predicted_and_actual_shares_in_any_order():
    frame = with_fixed_task()
    fit = ko.logit(frame, holdout_tasks="fixed", weight="w")
    held, shares = frame[frame["task"] == 3], fit.tables["holdout_shares"]
    first = held[:3]
    actual = held.eval("chosen * w").groupby(held["brand"]).sum() / 300
    assert list(shares["actual_share"]) == pytest.approx(list(actual[first["brand"]]))
    assert list(shares["predicted_share"]) == pytest.approx(list(fit.predict(first)["probability"]))
    assert fit.stats["holdout_mae"] == pytest.approx(
        (shares["actual_share"] - shares["predicted_share"]).abs().mean()
    )
    assert (
        ko.logit(frame, holdout_tasks=3, weight="w").stats["holdout_mae"]
        == fit.stats["holdout_mae"]
    )
    assert "holdout_mae" not in ko.logit(frame, holdout_tasks="1,2").stats


def test_a_held_out_ranking_counts_whole():
    frame = offers(50, 3, 4)
    frame["rank"] = ranks(frame, utility(frame))
    fit = ko.logit(frame, rank="rank", holdout=1)
    held = frame[frame["task"] == 3].sort_values(["respondent", "rank"])
    odds = fit.predict(held)["probability"].to_numpy().reshape(-1, 4)
    expected = np.log(odds / odds[:, ::-1].cumsum(axis=1)[:, ::-1]).sum()
    assert fit.stats["holdout_log_likelihood"] == pytest.approx(expected)


def test_people_with_too_few_tasks_keep_them():
    frame = choices(40, 5).query("respondent > 3 or task <= 2")
    fit = ko.latent_class(frame, classes="1-2", holdout=2)
    assert (fit.stats["respondents"], fit.stats["holdout_tasks"]) == (40, 74)
    assert "3 respondents have too few tasks" in text_of(fit)
    rates = [fit.select(count).stats["holdout_hit_rate"] for count in (1, 2)]
    assert rates == list(fit.tables["selection"]["holdout_hit_rate"])


@pytest.mark.parametrize(
    ("options", "fragment"),
    [
        ({"holdout": 6}, "no respondent a task"),
        ({"holdout_tasks": "7"}, "no task “7”"),
        ({"holdout_tasks": "fixed"}, "none is fixed"),
        ({"holdout": 1, "holdout_tasks": "2"}, "not both"),
    ],
)
def test_a_bad_holdout_is_named(options, fragment):
    with refused(fragment):
        ko.logit(choices(), **options)


def test_a_comparison_finds_the_model_that_made_the_data():
    frame = varied(200, 12, brand=1.5, price=1)[0]
    found = ko.compare(frame, classes="1-4")
    table = found.tables["models"].set_index("model")
    assert list(table.index) == ["logit", "latent_class", "hierarchical_bayes"]
    assert found.stats["model"] == "hierarchical_bayes"
    assert (
        table.loc["logit", "holdout_hit_rate"]
        == ko.logit(frame, holdout=2).stats["holdout_hit_rate"]
    )
    assert "Logit is clearly worse" in text_of(found)
    alike = ko.compare(with_fixed_task(600), models="logit,mixed-logit", holdout_tasks="fixed")
    assert "no clear difference" in text_of(alike)
    assert len(alike.tables["holdout_shares"]) == 6


def test_no_model_is_best_on_random_choices():
    frame = offers(100)
    noise = answered(frame, 0 * frame["price"])
    found = ko.compare(noise, models="logit,latent-class", classes=2)
    assert found.stats["beats_chance"] is False
    assert [note.message.id for note in found.notes_of("finding")] == ["holdout.none_predicts"]
    assert "does not clearly beat guessing" in text_of(ko.logit(noise, holdout=2))
