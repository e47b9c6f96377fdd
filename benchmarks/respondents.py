"""500 simulated respondents, all answering one questionnaire at once: PAUSE_SECONDS."""

import http.client
import json
import random
import re
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

import numpy as np

import konomi as ko
from konomi.study.starter import new_study

PEOPLE, PAUSE = 500, float(sys.argv[1])
together = threading.Barrier(PEOPLE)


def respond(port, number):
    """Returns the wait from each click to the next page, and the choices that were acknowledged."""
    connection, chance = (
        http.client.HTTPConnection("127.0.0.1", port, timeout=60),
        random.Random(number),
    )
    address, sent, waits, chosen = "/", {"token": f"{number:032x}"}, [], 0
    together.wait()
    while sent:
        time.sleep(chance.uniform(0, 2 * PAUSE))
        began = time.perf_counter()
        connection.request(
            "POST", address, urlencode(sent), {"Content-Type": "application/x-www-form-urlencoded"}
        )
        response = connection.getresponse()
        response.read()
        assert response.status == 303, response.status
        chosen += sent.get("page", "").startswith("products")
        connection.request("GET", address := "/" + response.getheader("Location"))
        page = re.search('name="page" value="(.*?)"', connection.getresponse().read().decode())
        waits.append(time.perf_counter() - began)
        sent = page and {"page": page[1], "a": 30 if page[1] == "age/0" else chance.randrange(3)}
    connection.close()
    return waits, chosen


with tempfile.TemporaryDirectory() as folder:
    study = new_study(Path(folder))
    command = [sys.executable, "-m", "konomi", "survey", study, "--port", "0"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        ThreadPoolExecutor(PEOPLE) as pool,
    ):
        try:
            port = int(re.search(r":(\d+)/", server.stdout.readline())[1])
            waits, chosen = zip(*pool.map(respond, [port] * PEOPLE, range(PEOPLE)), strict=True)
        finally:
            server.kill()
    stored = ko.read_choices(study.with_suffix(".answers")).counts
    seconds = dict(
        zip(
            ("median", "p95", "max"),
            np.quantile(np.concatenate(waits), [0.5, 0.95, 1]).round(3),
            strict=True,
        )
    )
    print(
        json.dumps(
            {"respondents": stored["respondents"], "lost": sum(chosen) - stored["tasks"], **seconds}
        )
    )
