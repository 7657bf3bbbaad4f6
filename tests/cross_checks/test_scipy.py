import numpy as np
from scipy import stats

from tests.cross_checks.common import InFolder, report


def holm(p):
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.minimum(1, np.maximum.accumulate(np.array(p)[order] * np.arange(len(p), 0, -1)))
    return adjusted


class Statistics(InFolder):
    def setUp(self):
        super().setUp()
        random = np.random.default_rng(2027)
        self.logs = {}
        lines = ["work,gpus,runtime,block,rate"]
        for work in range(40):
            for gpus in (1, 4):
                shared = random.normal(0, 0.05, random.integers(2, 25))
                for runtime in ("native", "box"):
                    level = np.log(100 * gpus) + random.normal(0, 0.05)
                    logs = level + shared + random.normal(0, random.uniform(0.001, 0.05), len(shared))
                    self.logs[work, gpus, runtime] = logs
                    lines += [
                        f"{work},{gpus},{runtime},{block},{rate:.17g}"
                        for block, rate in enumerate(np.exp(logs))
                    ]
        (self.folder / "runs.csv").write_text("\n".join(lines))

    def tables(self, *options):
        figure = [
            "--value",
            "rate",
            "--better",
            "higher",
            "--by",
            "work",
            "--scale",
            "gpus",
            "--table",
            "all",
        ]
        return report(self.folder / "runs.csv", *figure, *options)

    def check_overhead(self, rows, test):
        self.assertEqual(len(rows), 80)
        for row in rows:
            native, box = (
                self.logs[int(row["group"]["work"]), int(row["group"]["gpus"]), arm]
                for arm in ("native", "box")
            )
            result = test(native, box)
            percents = 100 * np.expm1([native.mean() - box.mean(), *result.confidence_interval()])
            np.testing.assert_allclose(
                [row[key] for key in ("overhead_pct", "low_pct", "high_pct", "p")],
                [*percents, result.pvalue],
                1e-6,
            )
        np.testing.assert_allclose([row["p_holm"] for row in rows], holm([row["p"] for row in rows]), 1e-6)

    def test_paired(self):
        self.check_overhead(self.tables("--block", "block")["overhead"], stats.ttest_rel)

    def test_welch(self):
        self.check_overhead(
            self.tables()["overhead"], lambda one, other: stats.ttest_ind(one, other, equal_var=False)
        )

    def test_scaling_and_throughput(self):
        tables = self.tables("--rate", "job")
        scaled = [row for row in tables["scaling"] if row["scale"] == 4]
        self.assertEqual((len(scaled), len(tables["throughput"])), (80, 160))
        for row in scaled:
            many, one = (self.logs[int(row["group"]["work"]), gpus, row["runtime"]] for gpus in (4, 1))
            interval = stats.ttest_ind(many, one, equal_var=False).confidence_interval()
            expected = np.exp([many.mean() - one.mean(), *interval])
            np.testing.assert_allclose(
                [row["speedup"], row["low"], row["high"], 4 * row["efficiency"]],
                [*expected, expected[0]],
                1e-6,
            )
        for row in tables["throughput"]:
            logs = self.logs[int(row["group"]["work"]), int(row["group"]["gpus"]), row["runtime"]]
            expected = np.exp([logs.mean(), *stats.ttest_1samp(logs, 0).confidence_interval()])
            np.testing.assert_allclose([row["mean"], row["low"], row["high"]], expected, 1e-6)
