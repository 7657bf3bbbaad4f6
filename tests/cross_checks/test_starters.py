import os
import sys
from pathlib import Path

import torchvision  # noqa: F401  the starter's Python is this one

from tests.cross_checks.common import SOURCE, InFolder, report, run

SHORT = {
    "batch_size = 16": "batch_size = 2",
    "warmup = 2": "warmup = 1",
    "steps = 10": "steps = 1",
    "repeats = 6": "repeats = 1\nwarm_up = false",
    "nodes = [1, 2]": "nodes = 2",
}


class Starters(InFolder):
    """TARE_STARTERS names others to try, as NAME=PYTHON."""

    def run_on_two_nodes(self, name, python, *options):
        script = f"""tare init {name} {" ".join(options)} && sed -i "$0" {name}/study.toml && tare run {name}/study.toml -o {name}/results"""
        edits = [
            f"s/{old.replace('[', '.').replace(']', '.')}/{new}/".replace("\n", "\\n")
            for old, new in SHORT.items()
        ]
        if not options:
            edits += [r"/^.runtime.[b-mo-z]/d", "s/cpus_per_rank = 2/cpus_per_rank = 1/"]
        path = f"{Path(python).parent}:{os.environ['PATH']}"
        run(
            SOURCE / "share/test-cluster",
            "bash",
            "-c",
            script,
            ";".join(edits),
            cwd=self.folder,
            env=os.environ | {"PATH": path},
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
