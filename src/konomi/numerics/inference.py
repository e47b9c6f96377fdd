"""Standard errors, intervals and tests from an estimate and its covariance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special
from scipy.linalg import block_diag

from konomi.core.arrays import Floats

SIGNIFICANCE = 0.05


def chi_square_p(statistic: Any, df: Any) -> Any:
    return special.chdtrc(df, statistic)


def holm(p_values: Floats) -> Floats:
    """P-values that allow for having run all of these tests."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def proportion_interval(share: Any, base: Any) -> tuple[Any, Any]:
    """Wilson's 95% interval, which holds near 0 and 1 and on small bases."""
    pull, share = special.ndtri(1 - SIGNIFICANCE / 2) ** 2 / base, np.clip(share, 0, 1)
    margin = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return tuple(np.clip((share + pull / 2 + side * margin) / (1 + pull), 0, 1) for side in (-1, 1))


def sample_size(margin: float, population: float | None = None) -> int:
    """How many people put any share within this margin, with 95% confidence."""
    endless = special.ndtri(1 - SIGNIFICANCE / 2) ** 2 / 4 / margin**2
    return int(np.ceil(endless / (1 + (endless - 1) / population) if population else endless))


def cramers_v(counts: Any) -> float:
    counts = counts[counts.sum(axis=1) > 0][:, counts.sum(axis=0) > 0]
    inertia = (counts**2 / np.outer(counts.sum(axis=1), counts.sum(axis=0))).sum() - 1
    return float(np.sqrt(inertia / (min(counts.shape) - 1))) if inertia > 1e-14 else 0.0


class Interval(NamedTuple):
    estimate: Any
    std_error: Any
    low: Any
    high: Any
    p_value: Any

    @classmethod
    def of_draws(cls, draws: Any) -> "Interval":
        """From draws along the first axis. Weibull's quantiles cover rightly with few draws."""
        ends = [SIGNIFICANCE / 2, 1 - SIGNIFICANCE / 2]
        low, high = np.quantile(draws, ends, axis=0, method="weibull")
        p_value = 2 * np.minimum((draws >= 0).mean(axis=0), (draws <= 0).mean(axis=0))
        return cls(draws.mean(axis=0), draws.std(axis=0, ddof=1), low, high, np.minimum(p_value, 1))


def jacobian(function: Callable[[Floats], Floats], point: Floats) -> Floats:
    """By forward differences, for parameters of about unit size."""
    here = function(point)
    return np.transpose(
        [(function(point + nudge) - here) / 1e-6 for nudge in 1e-6 * np.eye(len(point))]
    )


@dataclass(frozen=True, eq=False)
class Estimate:
    """`df` is finite where the covariance comes from a limited number of respondents."""

    values: Floats
    covariance: Floats
    df: float = np.inf
    pooled: bool = False  # whether one variance was estimated, and not the whole covariance

    def df_of(self, contrasts: Floats) -> Any:
        return self.df

    def of(self, contrasts: Floats) -> Interval:
        """95% intervals for weighted sums of the values: one row of weights for each."""
        estimate = contrasts @ self.values
        error = np.sqrt(np.maximum(((contrasts @ self.covariance) * contrasts).sum(axis=-1), 0))
        df = self.df_of(contrasts)
        margin = special.stdtrit(df, 1 - SIGNIFICANCE / 2) * error
        ratio = np.abs(estimate) / np.where(error > 0, error, np.inf)
        p_value = 2 * special.stdtr(df, -ratio)
        return Interval(estimate, error, estimate - margin, estimate + margin, p_value)

    def each(self) -> Interval:
        return self.of(np.eye(len(self.values)))

    def through(self, function: Callable[[Floats], Floats]) -> "Estimate":
        """The estimate of a smooth function of the values, by the delta method."""
        slopes = jacobian(function, self.values)
        covariance = slopes @ self.covariance @ slopes.T
        return Estimate(function(self.values), covariance, self.df, self.pooled)

    def wald_p(self, contrasts: Floats) -> float:
        """The test that independent contrasts are all zero."""
        return self.f_test(contrasts)[1]

    def f_test(self, contrasts: Floats) -> tuple[float, float]:
        """F and its p-value. A covariance that was estimated whole gets Hotelling's correction."""
        covariance = contrasts @ self.covariance @ contrasts.T
        scale = np.sqrt(np.diag(covariance))
        ratio = contrasts @ self.values / scale
        statistic = float(
            ratio @ np.linalg.pinv(covariance / np.outer(scale, scale), hermitian=True) @ ratio
        )
        size = len(ratio)
        if np.isinf(self.df):
            return statistic / size, float(chi_square_p(statistic, size))
        spare = self.df if self.pooled else max(self.df - size + 1, 1)
        f_value = statistic / size * spare / self.df
        return f_value, float(special.fdtrc(size, spare, f_value))

    def draws(self, count: int, seed: int) -> Floats:
        """Plausible values, one set a row, for intervals of anything computed from them."""
        random, scale = np.random.default_rng(seed), np.sqrt(np.diag(self.covariance)) + 1e-150
        values, vectors = np.linalg.eigh(self.covariance / np.outer(scale, scale))
        root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T * scale
        noise = random.standard_normal((count, len(scale))) @ root
        if np.isfinite(self.df):
            noise /= np.sqrt(random.chisquare(self.df, (count, 1)) / self.df)
        return np.asarray(self.values + noise)


def differ_p(estimates: Sequence[Estimate], contrasts: Floats) -> float:
    """The test that some contrasts are the same in independent groups."""
    values = np.concatenate([own.values for own in estimates])
    joint = Estimate(
        values, block_diag(*(own.covariance for own in estimates)), sum(own.df for own in estimates)
    )
    return joint.wald_p(np.kron(np.eye(len(estimates))[1:] - np.eye(len(estimates))[0], contrasts))


def information_criteria(
    log_likelihood: float, parameters: int, counts: dict[str, int]
) -> dict[str, float]:
    """BIC and CAIC count respondents. Other tools count tasks or rows, so those are given too."""

    def penalised(each_parameter: float) -> float:
        return float(-2 * log_likelihood + each_parameter * parameters)

    return {
        "aic": penalised(2),
        "bic": penalised(np.log(counts["respondents"])),
        "caic": penalised(np.log(counts["respondents"]) + 1),
        **{
            f"bic_{unit}": penalised(np.log(n))
            for unit, n in counts.items()
            if unit != "respondents"
        },
    }
