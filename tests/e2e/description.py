"""The OpenAPI description, tightened to refuse what it does not name, and replies held to it."""

import json
from functools import reduce
from urllib.parse import urlencode

import pytest
from harness import ROOT
from vectors import JSON

jsonschema_rs = pytest.importorskip("jsonschema_rs")

PROBLEM = "application/problem+json"
HTTP_HEADERS = {"connection", "content-length", "content-type", "date", "transfer-encoding", "vary"}
SOURCE = (ROOT / "api/openapi.json").read_bytes()
PUBLISHED = json.loads(SOURCE)


def walk(node):
    if isinstance(node, dict):
        yield node
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from walk(child)


def inline(node):
    """A copy with no $ref in it."""
    if isinstance(node, list):
        return [inline(child) for child in node]
    if not isinstance(node, dict):
        return node
    own = {key: inline(child) for key, child in node.items() if key != "$ref"}
    if "$ref" not in node:
        return own
    return inline(reduce(dict.__getitem__, node["$ref"].split("/")[1:], PUBLISHED)) | own


def close(schema, is_part=False):
    """Forbids undescribed fields. A part of an allOf stays open to those of the other parts."""
    if not is_part and schema.keys() & {"properties", "allOf"}:
        schema["unevaluatedProperties"] = False
    for part in schema.get("allOf", []):
        close(part, is_part=True)
    members = [*schema.get("properties", {}).values(), *schema.get("oneOf", [])]
    for member in [*members, schema.get("items"), schema.get("additionalProperties")]:
        if member:
            close(member)


def tighten(document):
    for node in walk(document):
        for response in node.get("responses", {}).values():
            for media in response.get("content", {}).values():
                close(media.get("x-event-data", media["schema"]))
    return document


STRICT = tighten(inline(PUBLISHED))
OPERATIONS = {
    (method.upper(), path): operation
    | {"parameters": item.get("parameters", []) + operation.get("parameters", [])}
    for path, item in STRICT["paths"].items()
    for method, operation in item.items()
    if method != "parameters"
}
FINITE_ROUTES = [route for route in OPERATIONS if route != ("GET", "/events")]
EVENTS = OPERATIONS["GET", "/events"]["responses"]["200"]["content"]["text/event-stream"]
ERRORS = STRICT["components"]["responses"]


def validate(schema, value):
    jsonschema_rs.Draft202012Validator(schema).validate(value)


def examples_of(node):
    named = {name: example["value"] for name, example in node.get("examples", {}).items()}
    return named | ({None: node["example"]} if "example" in node else {})


def example_path(route):
    parameters = [each for each in OPERATIONS[route]["parameters"] if each["in"] == "path"]
    return route[1].format(**{each["name"]: each["example"] for each in parameters})


def assert_matches(response, reply):
    described = {name.lower(): header for name, header in response.get("headers", {}).items()}
    sent = {name.lower() for name in reply.headers} - HTTP_HEADERS
    required = {name for name in described if described[name].get("required")}
    assert required <= sent <= {*described}, (required, sent, {*described})
    for name in sent:
        schema, text = described[name]["schema"], reply.headers[name]
        validate(schema, int(text) if schema["type"] == "integer" else text)
    if "content" not in response:
        assert (reply.headers["Content-Type"], reply.body) == (None, b""), reply
        return
    media_type = reply.headers["Content-Type"].split(";")[0]
    assert media_type in response["content"], media_type
    if media_type in (JSON, PROBLEM):
        validate(response["content"][media_type]["schema"], reply.json())


def assert_described(route, reply):
    responses = OPERATIONS[route]["responses"]
    assert str(reply.status) in responses, (route, reply.body)
    assert_matches(responses[str(reply.status)], reply)


def call(daemon, route, body=None, query=None, path=None, **headers):
    """Fails unless the reply is as described."""
    target = (path or example_path(route)) + (f"?{urlencode(query)}" if query else "")
    reply = daemon.request(route[0], target, body, **headers)
    assert_described(route, reply)
    return reply
