import os
import sys
from pathlib import Path

import torchvision  # noqa: F401  the starter's Python is this one

from tests.cross_checks.common import SOURCE, InFolder, report, run

SHRINK = r"""s/^batch_size.*/batch_size = 2/; s/^\(warmup\|steps\) =.*/\1 = 1/; s/^nodes.*/nodes = 2/
    s/^repeats.*/repeats = 1\nwarm_up = false/; /^cpus_per_rank/d; /^.runtime.[b-mo-z]/d"""


class Starters(InFolder):
    """TARE_STARTERS names others to try, as NAME=PYTHON."""

    def run_on_two_nodes(self, name, python, *options):
        script = 'tare init "$@" && sed -i "$0" "$1/study.toml" && tare run "$1/study.toml" -o "$1/results"'
        environment = os.environ | {"PATH": f"{Path(python).parent}:{os.environ['PATH']}"}
        run(
            SOURCE / "share/test-cluster",
            "bash",
            "-c",
            script,
            SHRINK,
            name,
            *options,
            cwd=self.folder,
            env=environment,
        )
        return self.folder / name / "results"

    def test_frameworks_run_on_two_nodes_and_share_a_table_with_the_trainer(self):
        pythons = dict(pair.split("=") for pair in os.environ.get("TARE_STARTERS", "").split()) or {
            "pytorch": sys.executable
        }
        folders = [self.run_on_two_nodes(name, python, "--starter", name) for name, python in pythons.items()]
        for folder in folders:
            tables = report(folder, "--table", "all")
            self.assertEqual([row["runtime"] for row in tables["throughput"]], ["native", "apptainer"])
        folders.append(self.run_on_two_nodes("own", sys.executable))
        rows = report(*folders, "--compare", "framework", "--where", "runtime=native")["overhead"]
        self.assertEqual({row["runtime"] for row in rows}, set(pythons))
