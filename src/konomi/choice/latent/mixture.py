"""The likelihood of a mixture of logits, and its derivatives.

A point holds each class's coefficients, then each class's membership coefficients. Coefficients
are multiplied by `scale`, and covariates are standardised, so that all are of about one size.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from konomi.choice import kernel
from konomi.choice.likelihood import Group, Likelihood
from konomi.core.arrays import Floats


def log_softmax(values: Floats) -> Floats:
    shifted = values - values.max(axis=-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True)))


class Curvature(NamedTuple):
    information: Floats  # the negative Hessian
    scatter: Floats  # the sum of squares of respondents' weighted scores
    sizes: Floats  # the weight of each class's members


@dataclass(frozen=True, eq=False)
class Mixture:
    likelihood: Likelihood  # whose groups hold their rows of `covariates`
    scale: Floats
    covariates: Floats  # a constant first; one row for each respondent, or one row for all
    classes: int

    @cached_property
    def taste_size(self) -> int:
        return self.classes * self.likelihood.size

    @property
    def size(self) -> int:
        return self.taste_size + self.classes * self.covariates.shape[1]

    @property
    def parameters(self) -> int:
        """Adding one vector to every class's membership coefficients changes nothing."""
        return self.size - self.covariates.shape[1]

    def split(self, points: Floats) -> tuple[Floats, Floats]:
        """Coefficients in their own units, and membership coefficients, each with a row a class."""
        shape = (*points.shape[:-1], self.classes, -1)
        tastes, membership = points[..., : self.taste_size], points[..., self.taste_size :]
        return tastes.reshape(shape) / self.scale, membership.reshape(shape)

    def join(self, betas: Floats, membership: Floats) -> Floats:
        shape = (*betas.shape[:-2], -1)
        return np.concatenate(
            [(betas * self.scale).reshape(shape), membership.reshape(shape)], axis=-1
        )

    def at_many(self, points: Floats, precision: Any = np.float64) -> tuple[Floats, Floats]:
        """The log-likelihood and gradient at each row of `points`, in one pass."""
        models, size, classes = len(points), self.likelihood.size, self.classes
        betas, membership = self.split(points)
        lanes = kernel.to_lanes(betas.reshape(-1, size)).astype(precision, copy=False)
        used = models * classes

        def priors_for(covariates: Floats) -> tuple[Floats, Floats]:
            logs = log_softmax(
                (covariates @ membership.reshape(used, -1).T).reshape(-1, models, classes)
            )
            padded = np.zeros((len(covariates), lanes.size // size), precision)
            padded[:, :used] = logs.reshape(-1, used)
            return np.exp(logs), padded

        def membership_gradient(covariates: Floats, priors: Floats, posteriors: Floats) -> Floats:
            counts = posteriors[:, :used].reshape(priors.shape)
            surplus = counts - priors * counts.sum(axis=-1, keepdims=True)
            return np.asarray(surplus.reshape(-1, used).T @ covariates)

        shared = priors_for(self.covariates) if len(self.covariates) == 1 else None

        def of_group(group: Group) -> tuple[Floats, Floats, Floats]:
            block, weights, covariates = group
            priors, logs = shared or priors_for(covariates)
            values, gradient, posteriors = kernel.mixtures(
                block, lanes, logs, weights, classes, models
            )
            posteriors = posteriors.astype(float, copy=False)
            return (
                values,
                gradient.astype(float, copy=False),
                posteriors if shared else membership_gradient(covariates, priors, posteriors),
            )

        values, gradient, of_membership = self.likelihood.groups.total(of_group)
        if shared:
            of_membership = membership_gradient(self.covariates, shared[0], of_membership)
        of_tastes = kernel.from_lanes(gradient, used, size) / self.scale
        return values, np.hstack([of_tastes.reshape(models, -1), of_membership.reshape(models, -1)])

    def curvature(self, point: Floats) -> Curvature:
        """The exact observed information: what complete data would hold, less what is missing."""
        betas, membership = self.split(point)
        classes, size = betas.shape
        scale, whole = self.scale, self.size

        def of_group(group: Group) -> Curvature:
            block, weights, people = group.block, group.weights, len(group.weights)
            covariates = np.broadcast_to(group.covariates, (people, membership.shape[1]))
            log_priors = log_softmax(covariates @ membership.T)
            fits = [kernel.one_vector(block, beta, weights) for beta in betas]
            posterior = np.exp(log_softmax(log_priors + np.column_stack([fit[0] for fit in fits])))
            priors = np.exp(log_priors)
            rows = np.diff(block.stage_start[block.person_start] + block.person_start)

            information, mean_score = (np.zeros((whole, whole)), np.zeros((people, whole)))
            for index, (_, score, spread, _) in enumerate(fits):
                own = np.r_[index * size : (index + 1) * size, betas.size : whole]
                surprise = (np.eye(classes)[index] - priors)[:, :, None] * covariates[:, None]
                scores = np.hstack([score / scale, surprise.reshape(people, -1)])
                share = posterior[:, index, None]
                mean_score[:, own] += share * scores
                part = -(scores * share * weights[:, None]).T @ scores
                spread *= np.sqrt(share).repeat(rows, axis=0)
                part[:size, :size] += spread.T @ spread / np.outer(scale, scale)
                moves = scores[:, size:]
                part[size:, size:] += (moves * (priors[:, index] * weights)[:, None]).T @ moves
                information[np.ix_(own, own)] += part
            weighted = mean_score * weights[:, None]
            return Curvature(
                information + weighted.T @ mean_score, weighted.T @ weighted, weights @ posterior
            )

        return Curvature(*self.likelihood.groups.total(of_group))

    def posteriors(self, point: Floats) -> Floats:
        """Each respondent's probability of each class, given their choices."""
        betas, membership = self.split(point)

        def of_group(group: Group) -> Floats:
            fits = [kernel.one_vector(group.block, beta, group.weights)[0] for beta in betas]
            return np.exp(log_softmax(group.covariates @ membership.T + np.column_stack(fits)))

        return np.concatenate(self.likelihood.groups.each(of_group))
