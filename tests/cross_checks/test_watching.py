import functools
import http.server
import json
import socket
import subprocess
import threading
import time
import urllib.parse
import urllib.request

import nbclient
import nbformat

from tests.cross_checks.common import SOURCE, InFolder, needs, report, run

NAME = 'a "study" \\ é'


class Watching(InFolder):
    def setUp(self):
        super().setUp()
        self.results = self.run_study(
            f"name = '{NAME}'\n[workload]\nbatch_size = 8\nsteps = 3\n[scale]\nnodes = [1, 2]\n"
            "[design]\nrepeats = 2\nwarm_up = false"
        )

    def serve_folder(self):
        handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=str(self.folder))
        server = self.enterContext(http.server.HTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=server.serve_forever).start()
        self.addCleanup(server.shutdown)
        return server.server_port

    def start_prometheus(self):
        """Gives a function that asks it for the values of an expression."""
        target = {"targets": [f"127.0.0.1:{self.serve_folder()}"]}
        job = {
            "job_name": "tare",
            "scrape_interval": "1s",
            "metrics_path": "/tare.prom",
            "static_configs": [target],
        }
        (self.folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        server = self.enterContext(
            subprocess.Popen(
                ["prometheus", f"--web.listen-address={address}", "--log.level=error"], cwd=self.folder
            )
        )
        self.addCleanup(server.terminate)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def ask(expression):
            with direct.open(
                f"http://{address}/api/v1/query?query={urllib.parse.quote(expression)}"
            ) as answer:
                return [float(series["value"][1]) for series in json.load(answer)["data"]["result"]]

        for _ in range(600):
            try:
                if ask("up") == [1]:
                    return ask
            except OSError:
                pass
            time.sleep(0.1)
        self.fail("Prometheus scraped nothing")

    @needs("prometheus")
    def test_prometheus_takes_the_metrics_and_answers_the_dashboard(self):
        run("tare", "status", self.results, "--prometheus", self.folder / "tare.prom")
        ask = self.start_prometheus()
        answers = {}
        for panel in json.loads((SOURCE / "share/grafana-dashboard.json").read_text())["panels"]:
            answers[panel["title"]] = ask(panel["targets"][0]["expr"].replace('"$study"', json.dumps(NAME)))
            self.assertTrue(answers[panel["title"]], panel["title"])
        self.assertEqual(answers["Runs done"], [1])
        final = sorted(row["overhead_pct"] for row in report(self.results)["overhead"])
        for provisional, percent in zip(sorted(answers["Overhead so far (provisional)"]), final, strict=True):
            self.assertAlmostEqual(100 * provisional, percent)

    def test_the_notebook_loads_the_runs_and_draws_both_plots(self):
        notebook = nbformat.read(SOURCE / "share/examples/explore.ipynb", 4)
        notebook.cells.append(
            nbformat.v4.new_code_cell("print(len(runs), runs['images_per_second'].gt(0).all())")
        )
        nbclient.NotebookClient(notebook, resources={"metadata": {"path": self.folder}}).execute()
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        self.assertEqual(sum("image/png" in output.get("data", {}) for output in outputs), 2)
        self.assertEqual(outputs[-1]["text"], "8 True\n")
