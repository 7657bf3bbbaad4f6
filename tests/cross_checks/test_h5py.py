import json

import h5py
import numpy as np
from scipy import stats

from tests.cross_checks.common import InFolder, report


class RunLogs(InFolder):
    def test_a_report_can_be_redone_from_the_steps(self):
        results = self.run_study(
            "[workload]\nbatch_size = 8\nwarmup = 2\nsteps = 12\n"
            "[scale]\nranks_per_node = 2\n[design]\nrepeats = 3"
        )
        rates, startups, medians = ({"native": {}, "again": {}} for _ in range(3))
        for path in results.glob("runs/*/*/*/*.h5"):
            with h5py.File(path) as log:
                self.assertEqual((log.attrs["format"], log.attrs["format_version"]), (b"tare-run", 1))
                self.assertEqual(len(log["ranks/host"].asstr()[:]), 2)
                steps = log["steps"]
                phases = sum(
                    steps[phase][:] for phase in ("input", "forward", "backward", "exchange", "update")
                )
                np.testing.assert_allclose(phases, steps["total"][:])
                timed = steps["total"][:, steps.attrs["warmup"] :]
                arm, block = log.attrs["runtime"].decode(), json.loads(log.attrs["design"])["block"]
                images = int(json.loads(log.attrs["factors"])["batch_size"]) * timed.size
                rates[arm][block] = np.log(images / timed.sum(axis=1).max())
                startups[arm][block] = log.attrs["startup_s"]
                medians[arm][block] = 1000 * np.median(timed.max(axis=0))

        def paired(values, one, other):
            return stats.ttest_rel(
                *([values[arm][block] for block in (1, 2, 3)] for arm in (one, other))
            ).confidence_interval()

        tables = report(results, "--table", "all")
        overhead, startup = tables["overhead"][0], tables["startup"][0]
        np.testing.assert_allclose(
            [overhead["low_pct"], overhead["high_pct"]],
            100 * np.expm1(paired(rates, "native", "again")),
            1e-6,
        )
        np.testing.assert_allclose(
            [startup["low_s"], startup["high_s"]], paired(startups, "again", "native"), 1e-6
        )
        np.testing.assert_allclose(
            tables["stalls"][0]["median_ms"], np.median(list(medians["native"].values())), 1e-6
        )
        self.assertAlmostEqual(
            sum(value for key, value in tables["phases"][0].items() if key.endswith("_pct")), 100
        )
