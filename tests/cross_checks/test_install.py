import os
import shutil
from pathlib import Path

from tests.cross_checks.common import InFolder, needs, run

BUILD = Path(os.environ["TARE_BUILD"])


class Install(InFolder):
    def shell(self, code, shell="bash"):
        return run(shell, "-ec", code, cwd=self.folder).stdout

    @needs("modulecmd", "zsh")
    def test_a_moved_installation_works_without_the_builds_libraries(self):
        run(os.environ["TARE_CMAKE"], "--install", BUILD, "--prefix", self.folder / "first")
        prefix = Path(shutil.move(self.folder / "first", self.folder / "moved"))
        (self.folder / "story").write_text(f"""
            [ ! -d '{BUILD}/deps' ] || mount -t tmpfs none '{BUILD}/deps/libraries'
            eval "$(MODULEPATH=moved/share/modulefiles modulecmd bash load tare)"
            command -v tare
            tare --version
            tare init sweep --starter sweep
            printf '[workload]\\nsteps = 2\\n[design]\\nrepeats = 2\\n' >study.toml
            printf '[runtime.native]\\n[runtime.udocker]\\n[site]\\nscheduler = "local"' >>study.toml
            tare run study.toml -o results
            tare report results -o overhead.pdf
        """)
        output = self.shell("env -u SLURM_CONF unshare --map-root-user --mount bash -e story")
        self.assertTrue(output.startswith(str(prefix / "bin/tare")), output)
        self.assertRegex(output, r"commit (\w{7}|unknown)")
        self.assertIn("Overhead.", output)

        self.assertIn(r"\-\-fail\-on", (prefix / "share/man/man1/tare-report.1").read_text())
        self.assertIn(r"\-\-batch\-size", (prefix / "share/man/man1/tare-train.1").read_text())
        for words, offers in {
            "tare st": "status step",
            "tare run x --d": "--detach",
            "tare image build --r": "--runtime",
        }.items():
            last = words.split()[-1]
            bash = f"""source moved/share/bash-completion/completions/tare; COMP_WORDS=({words})
                COMP_CWORD={words.count(" ")}; _tare tare {last}; echo "${{COMPREPLY[*]}}" """
            zsh = f"""words=({words}); CURRENT=$#words; PREFIX={last}
                compadd() {{ shift; print -- ${{(M)@:#$PREFIX*}}; }}
                source moved/share/zsh/site-functions/_tare"""
            self.assertEqual([self.shell(bash).strip(), self.shell(zsh, "zsh").strip()], [offers] * 2)
