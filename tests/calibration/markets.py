"""A simulated market on a map, in which the true share of any new position is known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from tests.support import as_matrix

POPULATION = 20_000


@dataclass
class Market:
    """People's tastes are vectors or ideal points, spread about one of the `centres`."""

    random: np.random.Generator
    places: np.ndarray
    centres: np.ndarray
    spread: float = 0.5
    noise: float = 0.8
    has_ideals: bool = False
    strength: float = 1.0  # at 0, liking is all noise
    scatter: float = 0.0  # of where people see a product

    @classmethod
    def of(cls, random, centres, products=8, **more):
        turns = 2 * np.pi * (np.arange(products) + random.uniform(0, 0.6, products)) / products
        places = np.column_stack([np.cos(turns), np.sin(turns)])
        places *= random.uniform(0.8, 1.8, (products, 1))
        return cls(random, places, np.array(centres, float), **more)

    @property
    def names(self):
        return [f"p{number}" for number in range(len(self.places))]

    def answers(self, count, places):
        """Where each person sees each product, and how much they like it."""
        random = self.random
        tastes = random.choice(self.centres, count) + random.normal(0, self.spread, (count, 2))
        seen = places + random.normal(0, self.scatter, (count, *places.shape))
        if self.has_ideals:
            liking = -1.5 * np.linalg.norm(seen - tastes[:, None], axis=2)
            liking -= liking[:, : len(self.places)].mean(axis=1, keepdims=True)
        else:
            liking = (seen * tastes[:, None]).sum(axis=2)
        return seen, self.strength * liking + random.normal(0, self.noise, liking.shape)

    def ratings(self, count):
        liking = self.answers(count, self.places)[1]
        return pd.DataFrame(np.clip(np.round(liking + 5), 1, 9), columns=self.names)

    def images(self, count):
        """A row for each person and product, with three items on each axis."""
        seen, liking = self.answers(count, self.places)
        items = seen.reshape(-1, 2).repeat(3, axis=1)
        frame = pd.DataFrame(items + self.random.normal(0, 0.4, items.shape)).add_prefix("q")
        return frame.assign(
            product=self.names * count,
            respondent=np.arange(count).repeat(len(self.places)),
            overall=np.clip(np.round(liking.ravel() + 5), 1, 9),
        )

    def distances(self):
        return as_matrix(cdist(self.places, self.places))

    def true_share(self, result, mapped=None):
        """Of the best open position. `mapped` has the true places in the map's coordinates."""
        mapped = result.places if mapped is None else mapped
        spot = result.tables["open_space"][result.axes.columns].to_numpy()[0]
        back = np.linalg.lstsq(np.column_stack([mapped, np.ones(len(mapped))]), self.places)[0]
        liking = self.answers(POPULATION, np.vstack([self.places, np.append(spot, 1) @ back]))[1]
        return np.mean(liking.argmax(axis=1) == len(self.places))
