"""partworth on camera, with its defaults and nutpie: FOLDER. Its prior and coding are its own."""

import json
import sys
import time

import arviz
import pandas as pd
import partworth

BRANDS = ["canon", "sony", "nikon", "panasonic"]
frame = pd.read_csv(f"{sys.argv[1]}/camera.csv")
frame["brand"], frame["none"] = frame[BRANDS].idxmax(axis=1), frame["alternative"] == 5
attributes = {
    "brand": partworth.Categorical(BRANDS),
    **{
        name: partworth.Categorical([0, 1])
        for name in ("pixels", "zoom", "video", "swivel", "wifi")
    },
    "price": partworth.Linear(),
}
data = partworth.ChoiceData.from_long(frame, attributes=attributes, none="none")
began = time.perf_counter()
fit = partworth.HierarchicalMNL(data).fit(random_seed=1)
seconds = time.perf_counter() - began
ess = min(float(arviz.ess(fit.idata, var_names=[name])[name].min()) for name in ("Delta", "tau"))
print(json.dumps({"seconds": seconds, "ess": ess}))
