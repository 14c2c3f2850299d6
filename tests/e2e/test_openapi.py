"""The OpenAPI description, against the route table, the error table and real replies."""

import base64
import io
import json
import re
import subprocess
import sys
from email.message import Message
from itertools import islice
from urllib.parse import urlsplit

import numpy as np
import pytest
from description import (
    ERRORS,
    EVENTS,
    FINITE_ROUTES,
    OPERATIONS,
    PROBLEM,
    PUBLISHED,
    SOURCE,
    STRICT,
    assert_described,
    assert_matches,
    call,
    examples_of,
    inline,
    validate,
    walk,
)
from harness import (
    PATIENCE_SECONDS,
    ROOT,
    SMALL_JOB,
    Reply,
    environment,
    read_events,
    wait_until,
)
from machine import GPU_IS_LOST
from vectors import JSON, NPY, RAW, npy

jsonschema_rs = pytest.importorskip("jsonschema_rs")

FLOATS = np.array([1, 2], "<f4")
CSV = b"carrier,delay\nUA,11\nAA,-2\n"


def routes_that_can_succeed(daemon):
    has_gpu = daemon.get("/devices").json()["count"] > 0
    return [route for route in FINITE_ROUTES if has_gpu or "{id}" not in route[1]]


def put_examples(daemon):
    assert daemon.put("x", b"[1, 2, 3, 4]").status in (200, 201)
    assert daemon.request("PUT", "/tables/t", CSV).status in (200, 201)


@pytest.fixture(params=["under_test", "fake_gpus"])
def served(request, start):
    launch = request.getfixturevalue("make_machine")(2).start if "fake" in request.param else start
    # Far more than all the requests of a test can carry, whatever the machine's memory.
    with launch("--vector-memory", "1GiB", "--sample-interval", "100ms") as daemon:
        yield daemon


@pytest.mark.once
def test_it_is_valid_openapi():
    schemathesis = pytest.importorskip("schemathesis")
    assert PUBLISHED["openapi"].startswith("3.1.")
    schemathesis.openapi.from_dict(json.loads(SOURCE)).validate()
    # OpenAPI's own schema looks neither into JSON schemas nor across objects.
    schemas = [node["schema"] for node in walk(PUBLISHED) if "schema" in node]
    jsonschema_rs.meta.validate({"$defs": PUBLISHED["components"]["schemas"], "anyOf": schemas})
    assert len({operation["operationId"] for operation in OPERATIONS.values()}) == len(OPERATIONS)
    for (_, path), operation in OPERATIONS.items():
        in_path = [each["name"] for each in operation["parameters"] if each["in"] == "path"]
        assert in_path == re.findall(r"{(\w+)}", path)
        assert {*operation["tags"]} <= {tag["name"] for tag in PUBLISHED["tags"]}


def test_published_replies_may_gain_fields():
    replies = inline([node["responses"] for node in walk(PUBLISHED) if "responses" in node])
    for node in walk(replies):
        assert False not in (node.get("additionalProperties"), node.get("unevaluatedProperties"))


def test_the_tightened_schemas_refuse_a_new_field_at_any_depth(machine):
    route = ("GET", "/devices/{id}")
    schema = OPERATIONS[route]["responses"]["200"]["content"][JSON]["schema"]
    with machine.start() as daemon:
        wait_until(lambda: call(daemon, route).json()["telemetry"]["processes"])
        device = call(daemon, route).json()
    for node in [device, device["telemetry"], device["telemetry"]["processes"][0]]:
        node["novel"] = 1
        with pytest.raises(jsonschema_rs.ValidationError):
            validate(schema, device)
        del node["novel"]


def test_it_is_served_verbatim(daemon):
    assert daemon.get("/openapi.json").body == SOURCE


def test_it_has_the_daemons_routes_and_version(daemon):
    index = daemon.get("/").json()
    assert {(route["method"], route["path"]) for route in index["routes"]} == {*OPERATIONS}
    assert index["version"] == PUBLISHED["info"]["version"]


def test_it_lists_the_daemons_dtypes_once(daemon):
    names = [dtype["name"] for dtype in call(daemon, ("GET", "/functions")).json()["dtypes"]]
    assert [node["enum"] for node in walk(PUBLISHED) if "int64" in node.get("enum", [])] == [names]


def test_every_way_to_write_an_element_is_described_and_taken(daemon):
    route = ("POST", "/compute")
    schema = OPERATIONS[route]["requestBody"]["content"][JSON]["schema"]
    for x in [[1, "2.5", None, "NA", "Inf", "-Inf", "NaN"], [True, False], {"0": 1, "1": 2}, True]:
        job = {"expr": {"same": "x"}, "let": None, "inputs": {"x": x}}
        validate(schema, job)
        assert call(daemon, route, json.dumps(job).encode()).status == 200


def test_a_stored_condition_is_described(start):
    with start() as daemon:
        job = b'{"expr": "arange(3) > 1", "store": "x"}'
        assert call(daemon, ("POST", "/compute"), job).json()["condition"] is True
        assert call(daemon, ("GET", "/vectors")).json()["vectors"][0]["condition"] is True


def test_it_has_every_error_under_its_status_with_an_example():
    source = (ROOT / "api/http/problem.c").read_text()
    table = re.findall(r'\[API_\w+\] =\s*{(\d+),\s*"(\w+)",\s*"(.+?)"}', source)
    assert len(table) == source.count("[API_")
    codes, examples = [], []
    for response in ERRORS.values():
        media = response["content"][PROBLEM]
        own = media["schema"]["allOf"][1]["properties"]
        codes += [(str(own["status"]["const"]), code) for code in own["code"]["enum"]]
        examples += [(str(e["status"]), e["code"], e["title"]) for e in examples_of(media).values()]
    assert sorted(codes) == sorted(row[:2] for row in table)
    assert sorted(examples) == sorted(table)

    statuses = set()
    for operation in OPERATIONS.values():
        for status, response in operation["responses"].items():
            if int(status) >= 400:
                statuses.add(status)
                for example in examples_of(response["content"][PROBLEM]).values():
                    assert example["status"] == int(status)
    # No operation gives 405: it is for the methods that are not operations.
    assert statuses == {row[0] for row in table} - {"405"}


def test_its_public_routes_are_those_that_need_no_token(start):
    assert PUBLISHED["security"] == [{"token": []}, {}]
    with start(GPUSERVE_TOKEN="secret") as daemon:
        for route, operation in OPERATIONS.items():
            is_public = operation.get("security") == []
            assert call(daemon, route).status == (200 if is_public else 401), route
            assert ("401" in operation["responses"]) != is_public, route
        assert call(daemon, ("GET", "/"), Accept="text/html").status == 200
        assert call(daemon, ("GET", "/"), Authorization="Bearer secret").status == 200


def test_every_example_fits_its_schema():
    holders = [node for node in walk(STRICT) if "schema" in node and examples_of(node)]
    assert len(holders) > len(OPERATIONS)
    for node in holders:
        for example in examples_of(node).values():
            validate(node["schema"], example)
    for node in walk(STRICT["paths"]):
        assert JSON not in node or examples_of(node[JSON])
    (event,) = read_events(io.BytesIO(EVENTS["example"].encode()))
    validate(EVENTS["x-event-data"], event)


def example_requests(operation):
    """Each example's name, media type, body and query."""
    queries = {} if "requestBody" in operation else {"whole": {}}
    for parameter in operation["parameters"]:
        for name, value in examples_of(parameter).items() if parameter["in"] == "query" else []:
            queries.setdefault(name, {})[parameter["name"]] = value
    if "requestBody" not in operation:
        yield from ((name, JSON, None, query) for name, query in queries.items())
    for media_type, media in operation.get("requestBody", {}).get("content", {}).items():
        for name, example in media.get("examples", {}).items():
            text = json.dumps(example["value"]) if media_type == JSON else example["value"]
            for query in [{}, *queries.values()]:
                yield name, media_type, text.encode(), query | example.get("x-query", {})


def test_every_example_request_gives_its_example_reply(served):
    anywhere = {"backend": None, "device": None}
    for route in routes_that_can_succeed(served):
        for name, media_type, body, query in example_requests(OPERATIONS[route]):
            put_examples(served)
            reply = call(served, route, body, query, Content_Type=media_type)
            assert reply.status < 300, (route, name, reply.body)
            content = OPERATIONS[route]["responses"][str(reply.status)].get("content", {})
            reply_type = reply.headers.get_content_type()
            expected = examples_of(content.get(reply_type, {})).get(name)
            if expected is None:
                assert body is None, f"{route} has no reply for its example {name}"
            elif reply_type == JSON:
                assert reply.json() | anywhere == expected | anywhere, (route, name)
            else:
                assert reply.body == expected.encode(), (route, name)


def test_every_described_format_is_taken_and_given(served):
    bodies = {
        "/vecadd": {JSON: SMALL_JOB, RAW: 2 * FLOATS.tobytes(), NPY: npy(FLOATS, FLOATS)},
        "/compute": {JSON: b'{"expr": "arange(2)"}'},
        "/vectors/{name}": {JSON: b"[1, 2]", RAW: FLOATS.tobytes(), NPY: npy(FLOATS)},
        "/tables/{name}": {"text/csv": CSV, RAW: CSV},
    }
    for route in routes_that_can_succeed(served):
        operation = OPERATIONS[route]
        put_examples(served)
        if route[1] == "/web/{file}":
            continue
        for wanted in operation["responses"].get("200", {}).get("content", {}):
            if "requestBody" in operation:
                assert {*bodies[route[1]]} == {*operation["requestBody"]["content"]}
                query = {} if "Tables" in operation["tags"] else {"dtype": "float32"}
                replies = [
                    call(served, route, body, query, Content_Type=sent, Accept=wanted)
                    for sent, body in bodies[route[1]].items()
                ]
            else:
                replies = [call(served, route, Accept=wanted)]
            for reply in replies:
                assert (reply.status, reply.headers.get_content_type()) == (200, wanted), route


def test_the_dashboards_files(daemon):
    for name in ["client.js", "icon.svg", "style%2Fbase.css"]:
        assert call(daemon, ("GET", "/web/{file}"), path=f"/web/{name}").status == 200


def test_refusals_that_any_route_can_give(daemon):
    for route in OPERATIONS:
        replies = [
            call(daemon, route, query=[("q", "")] * 17),
            call(daemon, route, Origin="https://evil.test"),
            call(daemon, route, Host="evil.test"),
            call(daemon, route, Content_Encoding="gzip"),
        ]
        assert [reply.status for reply in replies] == [400, 403, 403, 415]
    assert_matches(ERRORS["MethodNotAllowed"], daemon.get("/vecadd"))
    assert_matches(ERRORS["NotFound"], daemon.get("/nope"))


def test_refusals_of_an_accept_header(served):
    refused = {
        route for route in FINITE_ROUTES if call(served, route, Accept="image/png").status == 406
    }
    assert refused == {route for route in OPERATIONS if "406" in OPERATIONS[route]["responses"]}


def test_refusals_at_the_limits(start):
    add, compute, put = ("POST", "/vecadd"), ("POST", "/compute"), ("PUT", "/vectors/{name}")
    with start("--max-body", "4KiB", "--max-memory", "1MiB", "--vector-memory", "1MiB") as daemon:
        for route in [add, compute, put]:
            call(daemon, route, b" " * 5000).assert_problem(413, "body_too_large")
        assert call(daemon, compute, b'{"expr": "arange(2**17)", "store": "x"}').status == 200
        call(daemon, ("GET", "/vectors/{name}")).assert_problem(413, "job_too_large")
        call(daemon, put, b"[1]").assert_problem(507, "out_of_vector_memory")
        call(daemon, compute, b'{"expr": "arange(1e9)"}').assert_problem(
            507, "out_of_vector_memory", "expr"
        )


def test_a_failed_launch(start_fake):
    with start_fake(FAKE_CUDA_FAULT="cudaLaunchKernel:1:1-99") as daemon:
        for route, body in [
            (("POST", "/vecadd"), SMALL_JOB),
            (("POST", "/compute"), b'{"expr": "arange(2)"}'),
            (("POST", "/devices/{id}/selftest"), None),
        ]:
            call(daemon, route, body).assert_problem(500, "cuda_error")


def assert_events_described(daemon, count):
    with daemon.events() as events:
        for event in islice(events, count):
            validate(EVENTS["x-event-data"], event)
    assert len(event["devices"]) == daemon.get("/devices").json()["count"]


def test_events(served):
    assert_described(("GET", "/events"), served.request("HEAD", "/events"))
    served.assert_still_adds()
    assert_events_described(served, 2)


def test_xids_history_and_a_card_that_is_lost(machine):
    telemetry = ("GET", "/devices/{id}/telemetry")
    with machine.start() as daemon:
        machine.answer(0, "nvmlEventSetWait_v2", 13)
        wait_until(lambda: call(daemon, telemetry).json()["xid_events"])
        wait_until(lambda: call(daemon, telemetry, query={"history": 600}).json()["history"])

        machine.answer(0, "all", result=GPU_IS_LOST)
        wait_until(lambda: "error" in call(daemon, ("GET", "/devices")).json()["devices"][0])
        wait_until(lambda: "error" in call(daemon, ("GET", "/devices/{id}")).json()["telemetry"])
        wait_until(lambda: call(daemon, telemetry).json()["power_watts"] is None)
        sample = call(daemon, telemetry, query={"history": 600}).json()
        nulls = {name for name, value in sample.items() if value is None}
        assert {*sample["unavailable"]} == nulls - {"processes", "xid_events"}
        assert_events_described(daemon, 1)
        for route in [("GET", "/readyz"), ("POST", "/devices/{id}/selftest")]:
            call(daemon, route).assert_problem(503, "device_unavailable")
        wait_until(lambda: call(daemon, ("GET", "/doctor")).json()["status"] == "fail")


@pytest.mark.parametrize(
    ("variables", "says"),
    [
        ({"FAKE_CUDA_DEVICES": 0}, b'"reason"'),
        ({"FAKE_CUDA_DRIVER": 0}, b'"cuda_driver_version": null'),
        ({"FAKE_CUDA_MAJOR": 6}, b'"error"'),
        ({"FAKE_CUDA_FAULT": "cudaGetDeviceProperties:999:1"}, b'"name": null'),
    ],
    ids=["no GPU", "no driver", "too old", "unreadable"],
)
def test_machines_with_no_usable_gpu(machine, variables, says):
    machine.break_library("libnvidia-ml")
    with machine.start(**variables) as daemon:
        replies = {route[1]: call(daemon, route) for route in FINITE_ROUTES}
        assert says in replies["/devices"].body
        assert_events_described(daemon, 1)


HOOKS = f"""
import re

import schemathesis
from hypothesis import strategies as st

files = st.sampled_from([{npy(FLOATS)!r}, {npy(FLOATS[:0])!r}]) | st.binary()
schemathesis.openapi.media_type({NPY!r}, st.lists(files, max_size=3).map(b"".join))


# Only a source makes a vector larger than its request, and so could rightly get a 507.
@schemathesis.hook
def before_call(context, case, kwargs):
    body = case.body if isinstance(case.body, dict) else {{}}
    for texts in [body, body.get("expr"), body.get("let")]:
        for name, text in texts.items() if isinstance(texts, dict) else []:
            if isinstance(text, str):
                texts[name] = re.sub("arange|linspace|random|normal", "abs", text)
"""
CHECKS = [
    *["not_a_server_error", "status_code_conformance", "content_type_conformance"],
    *["response_headers_conformance", "response_schema_conformance", "allow_header_conformance"],
]


def run_schemathesis(daemon, folder):
    """Each request's method and path, with its reply.

    In a process and folder of its own, since Hypothesis draws on the constants of whatever modules
    are loaded, and writes caches where it runs.
    """
    (folder / "strict.json").write_text(json.dumps(STRICT))
    (folder / "hooks.py").write_text(HOOKS)
    # So that it does not look for one in the folders above.
    (folder / "schemathesis.toml").touch()
    done = subprocess.run(
        [
            *[sys.executable, "-m", "schemathesis.cli", "run", "strict.json", "--url", daemon.url],
            *["--exclude-path", "/events", "--checks", ",".join(CHECKS), "--mode", "all"],
            *["--phases", "examples,coverage,fuzzing", "--max-examples", "12", "--seed", "1"],
            *["--generation-database", "none", "--suppress-health-check", "all", "--no-shrink"],
            *["--request-timeout", str(PATIENCE_SECONDS), "--report-har-path", "run.har"],
            *["--report-preserve-bytes", "--output-sanitize", "false"],
        ],
        cwd=folder,
        env=environment({"SCHEMATHESIS_HOOKS": "hooks", "PYTHONHASHSEED": 0, "no_proxy": "*"}),
        capture_output=True,
        text=True,
        timeout=5 * PATIENCE_SECONDS,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    for entry in json.loads((folder / "run.har").read_text())["log"]["entries"]:
        request, response, headers = entry["request"], entry["response"], Message()
        for header in response["headers"]:
            headers[header["name"]] = header["value"]
        body = base64.b64decode(response["content"].get("text") or "")
        reply = Reply(response["status"], headers, body)
        yield request["method"], urlsplit(request["url"]).path, reply


@pytest.mark.once
def test_schemathesis_finds_no_server_error_and_no_reply_outside_the_schema(
    served, tmp_path_factory
):
    pytest.importorskip("schemathesis")
    put_examples(served)
    succeeded, statuses = set(), set()
    for method, path, reply in run_schemathesis(served, tmp_path_factory.mktemp("schemathesis")):
        (template,) = [
            each for each in STRICT["paths"] if re.fullmatch(re.sub(r"{\w+}", "[^/]+", each), path)
        ]
        statuses.add(reply.status)
        # Schemathesis passes over undescribed headers, and the replies to undescribed methods.
        if (method, template) in OPERATIONS:
            assert_described((method, template), reply)
            succeeded |= {(method, template)} if reply.status < 300 else set()
        elif method != "OPTIONS":
            assert_matches(ERRORS["MethodNotAllowed"], reply)
    assert succeeded == {*routes_that_can_succeed(served)}
    assert {404, 405, 422} <= statuses
    assert max(statuses) < 500
