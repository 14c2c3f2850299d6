"""deploy/haproxy.cfg as it is, in a real HAProxy, over three daemons and TLS."""

import http.client
import http.server
import json
import re
import shutil
import signal
import socket
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from urllib.parse import urljoin

import numpy as np
import pytest
from harness import (
    PATIENCE_SECONDS,
    ROOT,
    SMALL_JOB,
    TOKEN,
    Reply,
    environment,
    read_events,
    run,
    wait_until,
)

pytestmark = pytest.mark.skipif(not shutil.which("haproxy"), reason="needs HAProxy")

NAMES = ["gpu1", "gpu2", "gpu3"]
RAW = {"Content-Type": "application/octet-stream"}
CLIENTS = 6
PAUSE_SECONDS = 0.005
MAX_JOBS_PER_CLIENT = int(PATIENCE_SECONDS / PAUSE_SECONDS)


class Proxy:
    def __init__(self, port, certificate):
        self.port = port
        self.trust = ssl.create_default_context(cafile=certificate)

    def connect(self):
        return http.client.HTTPSConnection(
            "127.0.0.1", self.port, timeout=PATIENCE_SECONDS, context=self.trust
        )

    def request(self, method, path, body=None, **headers):
        with closing(self.connect()) as connection:
            return ask(connection, method, path, body, headers)

    def compute(self, name, expr, **fields):
        return self.request("POST", f"/on/{name}/compute", json.dumps({"expr": expr, **fields}))

    def daemons_in_use(self):
        replies = [self.request("POST", "/vecadd", SMALL_JOB) for _ in range(4 * len(NAMES))]
        assert all(reply.json()["result"] == [4, 6] for reply in replies)
        return sorted({reply.headers["Served-By"] for reply in replies})


def ask(connection, method, path, body, headers):
    connection.request(method, path, body, {"Authorization": f"Bearer {TOKEN}"} | headers)
    return Reply.of(connection.getresponse())


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("tls") / "proxy.pem"
    made = run(
        *["openssl", "req", "-x509", "-nodes", "-days", "1", "-keyout", "-"],
        *["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"],
        *["-subj", "/CN=gpuserve", "-addext", "subjectAltName=IP:127.0.0.1"],
    )
    assert made.returncode == 0, made.stderr
    path.write_text(made.stdout)
    return path


@pytest.fixture
def stack():
    with ExitStack() as cleanups:
        yield cleanups


@pytest.fixture
def start_proxy(stack, certificate):
    def start_over(addresses):
        # HAProxy inherits the socket, so no other process can take the port first.
        with socket.create_server(("127.0.0.1", 0)) as listener:
            variables = {
                f"DAEMON_{number}": f"{host}:{port}"
                for number, (host, port) in enumerate(addresses, 1)
            }
            variables["PROXY_LISTEN"] = f"fd@{listener.fileno()}"
            variables["PROXY_CERTIFICATE"] = certificate
            haproxy = subprocess.Popen(
                ["haproxy", "-dW", "-db", "-f", ROOT / "deploy/haproxy.cfg"],
                env=environment(variables),
                pass_fds=[listener.fileno()],
            )
            stack.enter_context(haproxy)
            stack.callback(haproxy.terminate)
            proxy = Proxy(listener.getsockname()[1], certificate)
        assert proxy.request("GET", "/readyz").status == 200
        return proxy

    return start_over


@pytest.fixture
def start_fleet(stack, start, start_proxy):
    def start_with(*flags, token=TOKEN):
        daemons = {name: stack.enter_context(start(*flags, GPUSERVE_TOKEN=token)) for name in NAMES}
        if "--stop-delay" in flags:
            for daemon in daemons.values():
                stack.callback(cut_short, daemon)
        return start_proxy(daemon.address for daemon in daemons.values()), daemons

    return start_with


def stop(daemon):
    daemon.process.terminate()
    assert daemon.process.wait(PATIENCE_SECONDS) == 0


def cut_short(daemon):
    if daemon.process.poll() is None:
        daemon.expected_status = -signal.SIGKILL
        daemon.process.kill()


def add_and_check(connection, random, length):
    """Returns the name of the daemon that answered."""
    operands = random.random((2, length))
    reply = ask(connection, "POST", "/vecadd?dtype=float64", operands.tobytes(), RAW)
    assert reply.status == 200, reply.body
    assert np.array_equal(np.frombuffer(reply.body), operands[0] + operands[1])
    return reply.headers["Served-By"]


@contextmanager
def load(proxy, length):
    """Clients that never retry. Gives a wait for each of some daemons to answer 20 more jobs."""
    served_by = []
    done = threading.Event()

    def send_jobs(seed):
        random = np.random.default_rng(seed)
        with closing(proxy.connect()) as connection:
            for _ in range(MAX_JOBS_PER_CLIENT):
                served_by.append(add_and_check(connection, random, length))
                if done.wait(PAUSE_SECONDS):
                    return
        pytest.fail("the load ended before the test")

    def wait_for_jobs_on(names):
        earlier = len(served_by)
        wait_until(
            lambda: (
                any(client.done() for client in clients)
                or all(served_by[earlier:].count(name) >= 20 for name in names)
            )
        )

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(send_jobs, seed) for seed in range(CLIENTS)]
        try:
            yield wait_for_jobs_on
        finally:
            done.set()
    for client in clients:
        client.result()


def test_no_job_is_lost_when_a_daemon_stops(start_fleet):
    proxy, daemons = start_fleet()
    with load(proxy, length=100) as wait_for_jobs_on:
        wait_for_jobs_on(NAMES)
        stop(daemons["gpu2"])
        wait_for_jobs_on(["gpu1", "gpu3"])


def test_with_stop_delay_no_job_too_large_to_replay_is_lost(start_fleet):
    proxy, daemons = start_fleet("--stop-delay", "5s")
    with load(proxy, length=2**16) as wait_for_jobs_on:
        wait_for_jobs_on(NAMES)
        stop(daemons["gpu2"])
        wait_for_jobs_on(["gpu1", "gpu3"])


def test_a_daemon_that_is_not_ready_gets_only_the_jobs_that_name_it(start_fleet):
    proxy, daemons = start_fleet("--stop-delay", f"{2 * PATIENCE_SECONDS}s")
    assert proxy.request("PUT", "/on/gpu2/vectors/x", "[7]").status == 201
    wait_until(lambda: proxy.daemons_in_use() == NAMES)
    daemons["gpu2"].process.terminate()
    wait_until(lambda: proxy.daemons_in_use() == ["gpu1", "gpu3"])
    assert proxy.request("GET", "/on/gpu2/readyz").status == 503
    assert proxy.compute("gpu2", "sum(x)").json()["result"] == 7


def test_a_client_sticks_to_the_daemon_that_it_names_and_to_no_other(start_fleet):
    proxy, daemons = start_fleet()
    for number, name in enumerate(NAMES):
        assert proxy.request("PUT", f"/on/{name}/vectors/x", f"[{number}, 10]").status == 201
    for number, name in enumerate(NAMES):
        held = daemons[name].get("/vectors/x", Authorization=f"Bearer {TOKEN}")
        assert held.json()["result"] == [number, 10]
        for _ in range(4):
            assert proxy.compute(name, "sum(x)").json()["result"] == number + 10
        assert proxy.request("GET", f"/on/{name}/vectors/x?stop=1").json()["result"] == [number]

    stop(daemons["gpu2"])
    for name in ["gpu2", "gpu4", ""]:
        proxy.compute(name, "sum(x)").assert_problem(503, "daemon_unavailable")
    assert proxy.compute("gpu3", "sum(x)").json()["result"] == 12


def test_routes_that_depend_on_the_daemon_must_name_one(start_fleet):
    proxy, _ = start_fleet()
    for method, path, body in [
        ("PUT", "/vectors/x", "[1]"),
        ("GET", "/%76ectors/x", None),
        ("POST", "/compute", '{"expr": "x"}'),
        ("GET", "/metrics", None),
    ]:
        proxy.request(method, path, body).assert_problem(400, "daemon_not_named", says="/on/NAME")


@pytest.fixture(params=["hangs up", "refuses"])
def failing_daemon(request):
    """It is always ready, and fails each job after reading it. `paths` lists those."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def answer(self, status):
            self.send_response(status)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def do_GET(self):
            self.answer(200)

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            server.paths.append(self.path)
            if request.param == "refuses":
                self.answer(503)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_vecadd_is_replayed_and_a_named_daemons_job_is_not(failing_daemon, daemon, start_proxy):
    proxy = start_proxy([failing_daemon.server_address, daemon.address, daemon.address])
    assert proxy.compute("gpu1", "arange(3)", store="x").status in {502, 503}
    assert failing_daemon.paths == ["/compute"]
    wait_until(lambda: proxy.daemons_in_use() == ["gpu2", "gpu3"] and failing_daemon.paths[1:])


def test_large_bodies_pass_both_ways(start_fleet):
    proxy, _ = start_fleet()
    length = 2**22
    with closing(proxy.connect()) as connection:
        add_and_check(connection, np.random.default_rng(0), length)
    values = np.arange(length, dtype="int64")
    chunks = (piece.tobytes() for piece in np.split(values, 64))
    assert proxy.request("PUT", "/on/gpu1/vectors/x?dtype=int64", chunks, **RAW).status == 201
    back = proxy.request("GET", "/on/gpu1/vectors/x", Accept=RAW["Content-Type"])
    assert np.array_equal(np.frombuffer(back.body, "int64"), values)


def test_the_dashboard_is_sent_to_one_daemon_with_its_files_and_events(start_fleet):
    proxy, _ = start_fleet("--sample-interval", "100ms")
    browser = {"Accept": "text/html", "Authorization": ""}
    redirect = proxy.request("GET", "/", **browser)
    home = redirect.headers["Location"]
    assert redirect.status == 307
    assert home in [f"/on/{name}/" for name in NAMES]
    assert proxy.request("GET", home.rstrip("/"), **browser).headers["Location"] == home

    page = proxy.request("GET", home, **browser).body.decode()
    links = re.findall(r'<(?:script|link)[^>]* (?:src|href)="([^"]+)"', page)
    assert {proxy.request("GET", urljoin(home, link)).status for link in links} == {200}

    with closing(proxy.connect()) as connection:
        connection.request("GET", f"{home}events", headers={"Authorization": f"Bearer {TOKEN}"})
        events = read_events(connection.getresponse())
        times = [next(events)["unix_ms"] for _ in range(3)]
    assert times[0] < times[2]


@pytest.mark.parametrize("path", ["/vecadd", "/on/gpu1/vecadd"])
def test_the_daemons_still_check_token_and_origin(start_fleet, path):
    proxy, _ = start_fleet()

    def add(**headers):
        return proxy.request("POST", path, SMALL_JOB, Host="gpu.test", **headers)

    assert add(Origin="https://gpu.test").json()["result"] == [4, 6]
    add(Origin="https://other.test").assert_problem(403, "origin_not_allowed")
    add(Authorization="Bearer wrong").assert_problem(401, "unauthorized")


def test_daemons_with_no_token_still_check_the_host(start_fleet):
    proxy, _ = start_fleet("--allow-host", "gpu.test", token=None)
    for path in ["/vecadd", "/on/gpu1/vecadd"]:
        assert proxy.request("POST", path, SMALL_JOB, Host="gpu.test").status == 200
        refused = proxy.request("POST", path, SMALL_JOB, Host="other.test")
        refused.assert_problem(403, "host_not_allowed")
