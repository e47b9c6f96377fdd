"""A loyalty-card panel on a cluster whose workers cannot hold it.

    python run.py python benchmarks/panel.py [TASKS] [ANALYSIS ...]

Files are cut by period, so every household is in all of them.
"""

import json
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from distributed import Client, LocalCluster
from simulated import peak_megabytes

import konomi as ko
from konomi.core.cluster import KeptByWorkers

PERIODS, BRANDS, WORKERS, MEMORY = 20, 4, 4, "3GB"
TASTES = np.array([np.linspace(-0.6, 0.6, 10), np.linspace(0.6, -0.2, 10), np.linspace(0, 0.8, 10)])
OPTIONS = {"logit": {}, "latent_class": {"classes": 3}, "mixed_logit": {"draws": 64}}


def write_panel(folder, tasks):
    households, size = tasks // PERIODS, 0
    kind = np.random.default_rng(0).choice(3, households, p=[0.5, 0.3, 0.2])
    for period in range(PERIODS):
        random = np.random.default_rng([1, period])
        values = random.standard_normal((households, BRANDS, TASTES.shape[1])).round(2)
        felt = (values @ TASTES[kind, :, None])[..., 0] + random.gumbel(size=values.shape[:2])
        frame = pd.DataFrame(values.reshape(-1, TASTES.shape[1])).add_prefix("x")
        frame["household"], frame["alternative"] = np.indices(felt.shape).reshape(2, -1) + 1
        frame = frame.assign(
            task=period, chosen=(felt == felt.max(axis=1, keepdims=True)).ravel() * 1
        )
        frame.to_parquet(folder / f"period{period:02}.parquet", row_group_size=500_000)
        size += frame.memory_usage().sum()
    return size


class Meter:
    """Counts the passes over the data, their bytes on the network, and their time."""

    def __init__(self):
        self.passes, self.peak = [], 0
        total = KeptByWorkers.total

        def counted(*given):
            began, before = time.perf_counter(), self.sent()
            found = total(*given)
            self.passes.append((self.sent() - before, time.perf_counter() - began))
            return found

        KeptByWorkers.total = counted
        threading.Thread(target=self.watch, daemon=True).start()

    def sent(self):
        return psutil.net_io_counters(pernic=True)["lo"].bytes_sent

    def watch(self):
        while True:
            for own in psutil.Process().children():
                with suppress(psutil.Error):
                    self.peak = max(self.peak, own.memory_info().rss)
            time.sleep(0.2)


def main(tasks=10_000_000, *names):
    with tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1) as pool:  # so that the client's peak is its own
            print(
                f"{pool.submit(write_panel, Path(folder), int(tasks)).result() / 1e6:,.0f} MB "
                f"as a table"
            )
        settings = {
            "n_workers": WORKERS,
            "threads_per_worker": 1,
            "memory_limit": MEMORY,
            "silence_logs": 40,
        }
        with (
            LocalCluster(host="127.0.0.1", dashboard_address="127.0.0.1:0", **settings) as cluster,
            Client(cluster) as client,
        ):
            meter = Meter()
            for name in names or ("logit", "latent_class"):
                meter.passes, meter.peak = [], 0
                before = meter.sent()
                fit = getattr(ko, name)(folder, scheduler=client, **OPTIONS[name])
                figures = {
                    "seconds": fit.stats["seconds"],
                    "passes": len(meter.passes),
                    "median seconds a pass": np.median(meter.passes, axis=0)[1],
                    "median MB a pass": np.median(meter.passes, axis=0)[0] / 1e6,
                    "MB in all": (meter.sent() - before) / 1e6,
                    "worker's peak MB": meter.peak / 1e6,
                    "client's peak MB": peak_megabytes(),
                }
                print(
                    name,
                    json.dumps({key: round(own, 2) for key, own in figures.items()}),
                    flush=True,
                )
                if name == "latent_class":
                    found = fit.tables["coefficients"]["estimate"].to_numpy().reshape(TASTES.shape)
                    print(f"  furthest from the truth: {np.abs(found - TASTES).max():.4f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
