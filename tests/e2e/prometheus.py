"""Runs a real Prometheus."""

import json
import shutil
import socket
import subprocess
import urllib.request
from contextlib import contextmanager, suppress

import pytest

needs_prometheus = pytest.mark.skipif(not shutil.which("promtool"), reason="needs Prometheus")


@contextmanager
def scraping(jobs, folder):
    """Runs these scrape jobs each second. Gives a query, whose answer is None until it is up."""

    def query(expression):
        url = f"http://{address}/api/v1/query?query={expression}"
        with suppress(OSError), urllib.request.urlopen(url) as reply:
            return [float(series["value"][1]) for series in json.load(reply)["data"]["result"]]

    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = f"127.0.0.1:{spare.getsockname()[1]}"
    settings = folder / "prometheus.yaml"
    settings.write_text(json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": jobs}))
    flags = [
        f"--config.file={settings}",
        f"--web.listen-address={address}",
        f"--storage.tsdb.path={folder}/data",
    ]
    with subprocess.Popen(["prometheus", *flags]) as server:
        try:
            yield query
        finally:
            server.terminate()
