"""What a user might write in place of `tare report`. Prints each overhead row's upper end."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats


def read_logs(folder):
    import h5py  # noqa: PLC0415 (a table does not need it)

    rows = []
    for path in folder.glob("runs/*/*/*/*.h5"):
        with h5py.File(path) as log:
            labels = json.loads(log.attrs["factors"]) | json.loads(log.attrs["design"])
            rows.append(
                labels | {"runtime": log.attrs["runtime"].decode(), "rate": log.attrs["images_per_second"]}
            )
    return pd.DataFrame(rows).sort_values("block")


source = Path(sys.argv[1])
runs = read_logs(source) if source.is_dir() else pd.read_csv(source)
runs["log"] = np.log(runs["rate"])
ends = []
for _, group in runs.groupby("batch_size"):
    arms = {name: arm.to_numpy() for name, arm in group.groupby("runtime")["log"]}
    native = arms.pop("native")
    for arm in arms.values():
        test = (
            stats.ttest_rel(native, arm) if source.is_dir() else stats.ttest_ind(native, arm, equal_var=False)
        )
        ends.append(100 * np.expm1(test.confidence_interval().high))
print(json.dumps(ends))
