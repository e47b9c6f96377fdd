"""Running several chains until they agree, in memory that does not grow with their length."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from arviz_stats.base import array_stats

from konomi.choice.bayes.chain import Chain, Metric, Model, metric_for
from konomi.choice.bayes.market import Market
from konomi.core.arrays import Floats, Singles
from konomi.core.parallel import apart, each

GOOD_RHAT, ENOUGH_ESS = 1.01, 400
UNSETTLED_RHAT = 1.15  # above this, the draws so far count as warm-up
# Iterations, and the rate at which step sizes adapt. Proposals are reshaped before each.
WARM_UP = ((10, 0.5), (20, 0.4), (40, 0.3), (60, 0.2), (70, 0.08))
FIRST_ITERATIONS, MONITORED_DRAWS, BATCH = 400, 2048, 16


class Thinned:
    """Evenly spaced items of a growing series: when it is full, every other one goes."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self.every, self.seen = capacity + capacity % 2, 1, 0
        self.items: list[Any] = []

    def offer(self, make: Callable[[], Any]) -> None:
        if self.seen % self.every == 0:
            if len(self.items) == self.capacity:
                self.items, self.every = self.items[::2], 2 * self.every
            self.items.append(make())
        self.seen += 1


class Record:
    """What is kept of one chain."""

    def __init__(self, chain: Chain, market: Market, contrasts: Floats, kept: int) -> None:
        self.chain, self.market, self.contrasts = chain, market, contrasts
        self.monitored, self.individuals = Thinned(MONITORED_DRAWS), Thinned(2 * kept)
        self.sums: dict[str, Any] = {}
        self.batches = 0

    def extend(self, metric: Metric) -> None:
        """One more batch of iterations. Respondents' means take every fourth."""
        chain, scale, populations, points, fits = self.chain, self.market.scale, [], [], []
        own, people = chain.individuals, chain.model.lanes.people
        for iteration in range(BATCH):
            chain.advance(metric)
            populations.append(chain.population)
            if iteration % 4 == 3:
                points.append(scale.coefficients(own.points[:, :people].T))
                fits.append(own.likelihoods_per_choice())
                self.individuals.offer(lambda: points[-1].astype(np.float32))
        drawn, count = np.array(populations), chain.covariate_count
        means, spread, effects = self.market.moments(drawn)
        covariances = spread @ spread.mT
        variances = ((self.contrasts @ covariances) * self.contrasts).sum(axis=-1)
        parts = [means, np.sqrt(variances.clip(min=0)), effects.reshape(BATCH, -1)]
        for row in np.hstack(parts):
            self.monitored.offer(row.copy)
        found = {
            "individuals": np.mean(points, axis=0),
            "rlh": np.mean(fits, axis=0, dtype=float),
            "covariance": covariances.mean(axis=0),
            "effects": drawn[..., :count].mean(axis=0),
            "noise": (drawn[..., count:] @ drawn[..., count:].mT).mean(axis=0),
        }
        self.sums = {name: value + self.sums.get(name, 0) for name, value in found.items()}
        self.batches += 1


class Draws(NamedTuple):
    """By chain and draw."""

    means: Floats  # of the coefficients
    deviations: Floats  # of the contrasts
    effects: Floats


@dataclass(frozen=True, eq=False)
class Posterior:
    draws: Draws
    rhat: Floats  # of each contrast's mean, and in a second row of its deviation
    ess: Floats
    iterations: int  # of each chain, after its warm-up
    warm_up: int
    individual_means: Floats
    individual_draws: Singles
    rlh: Floats
    covariance: Floats  # of the coefficients, in the whole market
    effects: Floats  # the posterior means of Γ and Σ
    noise: Floats

    @property
    def converged(self) -> bool:
        return _shortfall(self.rhat, self.ess) < 1


def _shortfall(rhat: Floats, ess: Floats) -> float:
    """How many times as long the chains probably need to be."""
    return float(max((rhat.max() ** 2 - 1) / (GOOD_RHAT**2 - 1), ENOUGH_ESS / ess.min()))


def _draws(records: list[Record]) -> Draws:
    size, count = records[0].contrasts.shape[::-1]
    rows = np.array([record.monitored.items for record in records])
    means, deviations, effects = np.split(rows, [size, size + count], axis=-1)
    return Draws(means, deviations, effects.reshape(*means.shape, -1))


def _diagnose(draws: Draws, contrasts: Floats) -> tuple[Floats, Floats]:
    """Rank-normalised split R-hat, and bulk ESS. A contrast that is always zero has neither."""
    series = np.concatenate([draws.means @ contrasts.T, draws.deviations], axis=-1).transpose(
        2, 0, 1
    )

    def of_series(one: Floats) -> tuple[float, float]:
        return (array_stats.rhat(one), array_stats.ess(one)) if np.ptp(one) > 0 else (1.0, np.inf)

    rhat, ess = np.transpose(each(of_series, list(series))).reshape(2, 2, -1)
    return rhat, ess


def warmed_up(model: Model, chains: list[Chain], advance: Callable[[float], None]) -> Metric:
    information: Any = 0
    for window, (iterations, tuning) in enumerate(WARM_UP):
        latest = sum(each(lambda chain: chain.individuals.information(), chains)) / len(chains)
        information = latest if window < 2 else (information + latest) / 2
        metric = metric_for(model, information, np.mean([c.covariance for c in chains], axis=0))

        def tuned(
            chain: Chain, metric: Metric = metric, rates: Any = [tuning] * iterations
        ) -> Chain:
            for rate in rates:
                chain.advance(metric, rate)
            return chain

        chains[:] = apart(tuned, chains)
        advance(0.02)
    return metric


def sample(
    chains: list[Chain],
    market: Market,
    contrasts: Floats,
    kept: int,
    iterations: int | None,
    cap: int,
    advance: Callable[[float], None],
) -> Posterior:
    """Run `iterations`, or else until the contrasts have converged. `advance` takes shares."""
    model, warm_up, left = chains[0].model, 0, 0.9
    target, done = iterations or min(FIRST_ITERATIONS, cap), 0
    while True:
        if not done:
            metric, warm_up = (
                warmed_up(model, chains, advance),
                warm_up + sum(n for n, _ in WARM_UP),
            )
            records = [
                Record(chain, market, contrasts, -(-kept // len(chains))) for chain in chains
            ]
        batches = -(-(target - done) // BATCH)
        share = left * (1 if iterations else 0.5) / (batches * len(chains))

        def extend(
            record: Record, metric: Metric = metric, shares: Any = [share] * batches
        ) -> Record:
            for part in shares:
                record.extend(metric)
                advance(part)
            return record

        records = apart(extend, records)
        chains = [record.chain for record in records]
        done, left = done + batches * BATCH, left / 2
        draws = _draws(records)
        rhat, ess = _diagnose(draws, contrasts)
        shortfall = _shortfall(rhat, ess)
        if iterations or shortfall < 1 or done >= cap:
            break
        target = min(int(done * np.clip(1.1 * shortfall, 1.3, 2.5)), cap)
        if rhat.max() > UNSETTLED_RHAT and 8 * done <= cap:
            warm_up, done = warm_up + done, 0

    def mean(name: str) -> Any:
        return np.mean([record.sums[name] / record.batches for record in records], axis=0)

    stored = [item for record in records for item in record.individuals.items]
    spaced = [stored[at] for at in np.unique(np.linspace(0, len(stored) - 1, kept).astype(int))]
    lane = model.lanes.lane
    return Posterior(
        draws,
        rhat,
        ess,
        done,
        warm_up,
        individual_means=mean("individuals")[lane],
        individual_draws=np.stack([item[lane] for item in spaced], axis=1),
        rlh=mean("rlh")[lane],
        **{name: mean(name) for name in ("covariance", "effects", "noise")},
    )
