import csv
import re

from tests.cross_checks.common import InFolder, needs, run

LABELS = [
    "a_b & 50%",
    "<b>",
    "=1+1",
    r"\input{x}",
    "[1]",
    "#$^~|--",
    "café \u03b1\u03b2 Łódź 東",
    '"q", `r`',
    "<script>x()</script>",
]
DOCUMENT = r"""\documentclass{article}
\usepackage{booktabs,siunitx,longtable,graphicx}
\begin{document}
\input{tables}
%s
\end{document}
"""


class Rendering(InFolder):
    def awkward_table(self):
        with (self.folder / "runs.csv").open("w", newline="") as file:
            rows = csv.writer(file)
            rows.writerow(["model", "gpus", "runtime", "seconds"])
            for index, label in enumerate(LABELS):
                for gpus in range(1, 8):
                    for runtime, cost in (("native", 1), ("<i>box_1", 0.97 + 0.02 * index)):
                        rows.writerows(
                            [label, gpus, runtime, cost * (9 + 0.01 * repeat * gpus) / gpus]
                            for repeat in range(3)
                        )
        return [
            self.folder / "runs.csv",
            "--value",
            "seconds",
            "--better",
            "lower",
            "--by",
            "model",
            "--scale",
            "gpus",
            "--scaling",
            "strong",
        ]

    def study(self):
        results = self.run_study(
            "[workload]\nbatch_size = 8\nsteps = 10\n[scale]\nnodes = [1, 2]\n[design]\nrepeats = 2"
        )
        (results / "runs" / "stray_#1.h5").write_text("not a log")
        return [results]

    def typeset(self, source, figures):
        run("tare", "report", *source, "--table", "all", "-o", self.folder / "tables.tex")
        for figure in figures:
            run("tare", "report", *source, "--figure", figure, "-o", self.folder / f"{figure}.pdf")
        (self.folder / "paper.tex").write_text(
            DOCUMENT % "\n\n".join(rf"\includegraphics[scale=0.75]{{{figure}}}" for figure in figures)
        )
        for _ in range(2):
            log = run(
                "pdflatex",
                "-halt-on-error",
                "-interaction=nonstopmode",
                "paper.tex",
                cwd=self.folder,
                errors="replace",
            ).stdout
        self.assertNotIn("too large", log)
        self.assertNotRegex(log, r"Overfull \\[hv]box \(\d\d+\.")
        return run("pdftotext", "-layout", self.folder / "paper.pdf", "-").stdout

    def browse(self, source):
        page = self.folder / "report.html"
        run("tare", "report", *source, "-o", page)
        self.assertNotRegex(page.read_text(), r'(src|href)="(?!data:)')
        loaded = "[...document.images].map(image => image.naturalWidth > 0)"
        probe = f"<script>onload = () => document.title = {loaded}</script>"
        page.write_text(page.read_text().replace("</body>", probe + "</body>"))
        offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        options = [
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--enable-logging=stderr",
            f"--user-data-dir={self.folder}/profile",
        ]
        done = run("chromium", *options, *offline, "--dump-dom", page.as_uri(), timeout=120)
        self.assertNotIn(":CONSOLE", done.stderr)
        return done.stdout

    @needs("pdflatex", "pdftotext")
    def test_a_long_table_of_awkward_labels_breaks_across_pages(self):
        text = self.typeset(self.awkward_table(), ["overhead"])
        # The scaling table has 126 rows, and its heading on each of its pages.
        self.assertGreaterEqual(
            sum(bool(re.search("runtime.*efficiency", page)) for page in text.split("\f")), 2
        )
        for label in ("& 50%", "<b>", "=1+1", r"\input{x}", "[1]"):
            self.assertIn(label, text)

    @needs("pdflatex", "pdftotext")
    def test_every_table_and_figure_of_a_study_typesets(self):
        text = self.typeset(self.study(), ["overhead", "scaling", "phases", "steps"])
        for part in (
            "Stalls and stragglers",
            "Provenance",
            "Excluded",
            "Methods",
            "speed-up",
            "grey: warm-up",
        ):
            self.assertIn(part, text)

    @needs("chromium")
    def test_awkward_labels_are_text_in_the_page(self):
        page = self.browse(self.awkward_table())
        self.assertIn("&lt;script&gt;x()", page)
        self.assertNotRegex(page, "<[bi]>")

    @needs("chromium")
    def test_a_studys_page_starts_with_its_answer_and_shows_its_figures(self):
        page = self.browse(self.study())
        self.assertIn("<title>true,true,true,true</title>", page)
        self.assertLess(page.index("Against native, again is"), page.index("<table"))
