"""The daemon and Prometheus, run as the Kubernetes manifests and the Compose file set them up."""

from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import ROOT, SMALL_JOB, TOKEN, Daemon, run, wait_until
from keeping import assert_keeps_data
from prometheus import needs_prometheus, scraping

yaml = pytest.importorskip("yaml")

LONGEST_STOP_SECONDS = 30
POD_HOST = "10.1.2.3:8080"


def load(path):
    return list(yaml.safe_load_all((ROOT / "deploy" / path).read_text()))


[STATEFUL_SET] = load("kubernetes/statefulset.yaml")
POD = STATEFUL_SET["spec"]["template"]
[CONTAINER] = POD["spec"]["containers"]
POD_VARIABLES = {each["name"]: each["value"] for each in CONTAINER["env"]}
COMPOSE = load("compose.yaml")[0]["services"]


@contextmanager
def start_on_loopback(binary, flags, variables):
    local = {"GPUSERVE_LISTEN": "127.0.0.1:0", "GPUSERVE_BACKEND": "cpu"}
    with Daemon([binary, *flags], variables | local) as daemon:
        # An unknown variable only warns.
        assert "GPUSERVE_" not in daemon.log
        yield daemon


@pytest.fixture
def token_file(tmp_path):
    path = tmp_path / "token"
    path.write_text(f"{TOKEN}\n")
    return str(path)


@pytest.fixture
def pod(binary, token_file):
    [mount] = CONTAINER["volumeMounts"]
    assert POD_VARIABLES["GPUSERVE_TOKEN_FILE"] == f"{mount['mountPath']}/token"
    variables = POD_VARIABLES | {"GPUSERVE_TOKEN_FILE": token_file}
    with start_on_loopback(binary, CONTAINER.get("args", []), variables) as daemon:
        yield daemon
        # Spares each test the stop-delay.
        daemon.process.kill()
        daemon.expected_status = daemon.process.wait()


def probe(daemon, kind):
    return daemon.get(CONTAINER[f"{kind}Probe"]["httpGet"]["path"], Host=POD_HOST).status


def test_a_pod_passes_its_probes_and_wants_its_token(pod):
    assert [probe(pod, kind) for kind in ["startup", "readiness", "liveness"]] == [200] * 3
    pod.add(SMALL_JOB).assert_problem(401, "unauthorized")
    assert pod.add(SMALL_JOB, Authorization=f"Bearer {TOKEN}").json()["result"] == [4, 6]


def test_a_pod_that_was_told_to_stop_is_unready_but_alive_and_serving(pod):
    pod.process.terminate()
    wait_until(lambda: probe(pod, "readiness") == 503)
    assert probe(pod, "liveness") == 200
    assert pod.add(SMALL_JOB, Authorization=f"Bearer {TOKEN}").json()["result"] == [4, 6]


def test_grace_periods_outlast_a_stop():
    delay_seconds = int(POD_VARIABLES["GPUSERVE_STOP_DELAY"].removesuffix("s"))
    assert POD["spec"]["terminationGracePeriodSeconds"] > delay_seconds + LONGEST_STOP_SECONDS
    assert int(COMPOSE["gpuserve"]["stop_grace_period"].removesuffix("s")) > LONGEST_STOP_SECONDS


def test_services_and_probes_reach_the_port_that_a_pod_listens_on():
    [port] = CONTAINER["ports"]
    assert POD_VARIABLES["GPUSERVE_LISTEN"] == f"0.0.0.0:{port['containerPort']}"
    for kind in ["startup", "readiness", "liveness"]:
        assert CONTAINER[f"{kind}Probe"]["httpGet"]["port"] == port["name"]
    services = {each["metadata"]["name"]: each["spec"] for each in load("kubernetes/services.yaml")}
    for service in services.values():
        assert service["selector"].items() <= POD["metadata"]["labels"].items()
        assert [each["targetPort"] for each in service["ports"]] == [port["name"]]
    assert services[STATEFUL_SET["spec"]["serviceName"]]["clusterIP"] == "None"


@needs_prometheus
def test_prometheus_scrapes_a_pod_with_the_token(pod, token_file, tmp_path):
    jobs = load("kubernetes/prometheus.yaml")[0]["scrape_configs"]
    [kustomization] = load("kubernetes/kustomization.yaml")
    discovered = {"__meta_kubernetes_pod_container_port_name": CONTAINER["ports"][0]["name"]}
    for job in jobs:
        # There is no cluster here, and Debian builds Prometheus without this discovery.
        [discovery] = job.pop("kubernetes_sd_configs")
        assert discovery["namespaces"]["names"] == [kustomization["namespace"]]
        label, value = discovery["selectors"][0]["label"].split("=")
        assert POD["metadata"]["labels"][label] == value
        secret = Path(job["authorization"]["credentials_file"])
        assert secret.parts[-2:] == (POD["spec"]["volumes"][0]["secret"]["secretName"], "token")

        job["authorization"] = {"credentials_file": token_file}
        job["static_configs"] = [
            {"targets": [pod.url.removeprefix("http://")], "labels": discovered}
        ]
    pod.add(SMALL_JOB, Authorization=f"Bearer {TOKEN}")
    with scraping(jobs, tmp_path) as query:
        wait_until(lambda: query("up") == [1, 1])
        assert query("gpuserve_jobs_completed_total") == [1]


@needs_prometheus
def test_the_scrape_jobs_give_both_namings_and_nothing_twice(machine, tmp_path):
    jobs = load("prometheus.yaml")[0]["scrape_configs"]
    in_cluster = load("kubernetes/prometheus.yaml")[0]["scrape_configs"]
    for key in ["params", "metric_relabel_configs"]:
        assert [job.get(key) for job in in_cluster] == [job.get(key) for job in jobs]
    with machine.start() as daemon:
        for job in jobs:
            del job["scrape_interval"]
            job["static_configs"] = [{"targets": [daemon.url.removeprefix("http://")]}]
        with scraping(jobs, tmp_path) as query:
            wait_until(lambda: query("up") == [1, 1])
            assert query("gpuserve_gpu_power_watts") == query("DCGM_FI_DEV_POWER_USAGE") == [123.4]
            assert query("gpuserve_gpu_up") == [1]


def test_a_pod_of_the_overlay_keeps_its_data_on_its_claim(binary, tmp_path):
    [overlay] = load("kubernetes-keep-data/kustomization.yaml")
    [patch] = load(f"kubernetes-keep-data/{overlay['patches'][0]['path']}")
    assert overlay["resources"] == ["../kubernetes"]
    assert all(patch[key] == STATEFUL_SET[key] for key in ["apiVersion", "kind", "metadata"])
    [container] = patch["spec"]["template"]["spec"]["containers"]
    [claim], [mount] = patch["spec"]["volumeClaimTemplates"], container["volumeMounts"]
    assert (container["name"], mount["name"]) == (CONTAINER["name"], claim["metadata"]["name"])
    assert "fsGroup" in POD["spec"]["securityContext"]

    added = {each["name"]: each["value"] for each in container["env"]}
    assert not added.keys() & POD_VARIABLES.keys()
    folder = tmp_path / Path(added["GPUSERVE_DATA_DIR"]).relative_to(mount["mountPath"])
    (tmp_path / "lost+found").mkdir()
    # Other tests cover the token and the delay.
    local = {"GPUSERVE_DATA_DIR": folder, "GPUSERVE_TOKEN_FILE": None, "GPUSERVE_STOP_DELAY": None}
    assert_keeps_data(lambda: start_on_loopback(binary, [], POD_VARIABLES | added | local), folder)


def start_as_compose_does(binary, token, **added):
    service = COMPOSE["gpuserve"]
    variables = {
        name: value.replace("${GPUSERVE_TOKEN:-}", token)
        for name, value in service["environment"].items()
    }
    return start_on_loopback(binary, service.get("command", []), variables | added)


@pytest.mark.parametrize(("token", "status"), [("", 200), (TOKEN, 401)])
def test_compose_wants_a_token_only_if_given_one_and_never_from_prometheus(binary, token, status):
    jobs = load("prometheus.yaml")[0]["scrape_configs"]
    [target] = {target for job in jobs for target in job["static_configs"][0]["targets"]}
    name, port = target.split(":")
    assert COMPOSE[name]["ports"] == [f"127.0.0.1:8080:{port}"]
    with start_as_compose_does(binary, token) as daemon:
        assert daemon.add(SMALL_JOB, Host="localhost:8080").status == status
        assert daemon.get("/metrics", Host=target).status == 200


def test_the_compose_override_keeps_data_in_a_named_volume(binary, tmp_path):
    [override] = load("compose.keep-data.yaml")
    service = override["services"]["gpuserve"]
    [(volume, mount)] = [each.split(":") for each in service["volumes"]]
    assert volume in override["volumes"]
    assert not service["environment"].keys() & COMPOSE["gpuserve"]["environment"].keys()
    folder = tmp_path / Path(service["environment"]["GPUSERVE_DATA_DIR"]).relative_to(mount)
    added = service["environment"] | {"GPUSERVE_DATA_DIR": folder}
    assert_keeps_data(lambda: start_as_compose_does(binary, "", **added), folder)


@needs_prometheus
def test_promtool_takes_the_settings_for_compose():
    checked = run("promtool", "check", "config", ROOT / "deploy/prometheus.yaml")
    assert checked.returncode == 0, checked.stdout + checked.stderr
