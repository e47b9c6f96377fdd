"""A large simulated choice data set, the same for Konomi and for its peer."""

import resource

import numpy as np
import pandas as pd

ALTERNATIVES, PARAMETERS, TASKS_EACH = 4, 20, 10
ATTRIBUTES = [f"x{number}" for number in range(PARAMETERS)]


def long_choices(tasks, seed=0):
    """Built column by column, so that making it takes little more memory than it holds."""
    random, rows = np.random.default_rng(seed), tasks * ALTERNATIVES
    columns = {
        "respondent": np.arange(rows) // (ALTERNATIVES * TASKS_EACH),
        "task": np.arange(rows) // ALTERNATIVES,
        "alternative": np.arange(rows) % ALTERNATIVES + 1,
    }
    utility = random.gumbel(size=rows)
    for name, coefficient in zip(ATTRIBUTES, np.linspace(-0.5, 0.5, PARAMETERS), strict=True):
        columns[name] = random.standard_normal(rows)
        utility += coefficient * columns[name]
    best = utility.reshape(tasks, ALTERNATIVES).argmax(axis=1) + 1
    columns["chosen"] = (columns["alternative"] == best.repeat(ALTERNATIVES)).astype(np.int64)
    return pd.DataFrame(columns, copy=False)


def peak_megabytes():
    """Of this whole process, on Linux."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def objects(count=2000):
    values = np.random.default_rng(0).normal(size=(count, 6)) * [3, 2, 1, 0.7, 0.5, 0.5]
    return pd.DataFrame(values).add_prefix("x")


def items(rows=100_000, columns=100, factors=5):
    random = np.random.default_rng(0)
    loadings = np.eye(factors)[np.arange(columns) % factors] * 0.7 + random.normal(
        0, 0.1, (columns, factors)
    )
    values = random.normal(size=(rows, factors)) @ loadings.T + random.normal(
        0, 0.7, (rows, columns)
    )
    return pd.DataFrame((4 + 1.3 * values).round().clip(1, 7).astype(int)).add_prefix("q")


def export(rows=100_000):
    """200 columns as a survey tool writes them: worded scales, prices, multiple answers and
    codes.
    """
    random = np.random.default_rng(0)
    kinds = [
        (
            80,
            [
                "全くそう思わない",
                "あまりそう思わない",
                "どちらともいえない",
                "ややそう思う",
                "とてもそう思う",
                "わからない",
            ],
        ),
        (10, [f"{price:,}円" for price in range(500, 9000, 10)]),
        (
            10,
            [
                "Tea",
                "Milk",
                "Tea, Milk",
                "Milk, Juice (fresh, cold)",
                "Tea, Juice (fresh, cold)",
                "",
            ],
        ),
        (30, ["東京", "大阪", "ﾅｺﾞﾔ", "None", ""]),
        (10, list("１２３４５")),
        (59, range(1, 8)),
    ]
    answers = (
        np.array(values, object)[random.integers(len(values), size=rows)]
        for count, values in kinds
        for _ in range(count)
    )
    return pd.DataFrame(
        {"id": [f"{n:06}" for n in range(rows)], **{f"q{n}": own for n, own in enumerate(answers)}}
    )


def buyers(rows=220_000):
    """Ten continuous columns, ten ratings and ten categories, of which five matter."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows, 10)).round(4)).add_prefix("x")
    for n in range(10):
        frame[f"r{n}"], frame[f"c{n}"] = (
            random.integers(1, 8, rows),
            random.choice(list("abcdefghijkl"[: n + 3]), rows),
        )
    odds = (
        frame["x0"]
        + (frame["x1"] > 0.5) * (frame["r0"] - 4) / 2
        + 1.5 * frame["c5"].isin(list("adg"))
        - (frame["c0"] == "b")
    )
    return frame.assign(y=np.where(odds + random.logistic(size=rows) > 0.5, "yes", "no"))


def typed_answers(rows=5000, questions=15):
    random = np.random.default_rng(0)
    chances = random.dirichlet([3] * 4, (4, questions))[
        random.choice(4, rows, p=[0.4, 0.3, 0.2, 0.1])
    ]
    return pd.DataFrame(
        (random.random((rows, questions, 1)) > chances.cumsum(axis=2)).sum(axis=2)
    ).add_prefix("q")
