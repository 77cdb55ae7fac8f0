"""The OpenAPI document is true: of the routes, of their answers, and of the types that the pages use."""

import json
import re

import pytest
from jsonschema import Draft202012Validator, FormatChecker

from gates import SqlGate
from harness import ROOT, call, sql, task
from harness.console import ADMIN
from harness.database import PASSWORD

PREFIX = "/api/v1"
FORMATS = FormatChecker(["date"])
FORMATS.checks("date-time")(
    lambda value: not isinstance(value, str) or re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?\+00:00", value)
)


@pytest.fixture
def document(console):
    return console.get("openapi.json").json


def operations(document):
    paths = document["paths"]
    return {(method.upper(), path): paths[path][method] for path in paths for method in paths[path]}


def expanded(document, value):
    """With references followed, and with objects closed to the fields that they list."""
    if isinstance(value, list):
        return [expanded(document, item) for item in value]
    if not isinstance(value, dict):
        return value
    if "$ref" in value:
        _, components, kind, name = value["$ref"].split("/")
        return expanded(document, document[components][kind][name])
    closed = {"additionalProperties": False} if "properties" in value else {}
    return closed | {key: expanded(document, item) for key, item in value.items()}


def validate(schema, value):
    Draft202012Validator(schema, format_checker=FORMATS).validate(value)


def test_the_document_is_well_formed(document):
    assert document["openapi"] == "3.1.0" and document["info"]["version"]
    document = expanded(document, document)
    described = operations(document)
    assert len({operation["operationId"] for operation in described.values()}) == len(described)
    for (_, path), operation in described.items():
        parameters = operation.get("parameters", [])
        assert {p["name"] for p in parameters if p["in"] == "path"} == set(re.findall(r"\{(\w+)}", path))
        assert operation["summary"] and all(parameter["description"] for parameter in parameters), path
        parts = [operation.get("requestBody", {}), *operation["responses"].values()]
        for holder in parameters + [media for part in parts for media in part.get("content", {}).values()]:
            Draft202012Validator.check_schema(holder["schema"])
            if "default" in holder["schema"]:
                validate(holder["schema"], holder["schema"]["default"])


def test_the_manual_lists_every_route(document):
    listed = set(re.findall(r"^\| `(/[^`]+)` \|", (ROOT / "docs/api.md").read_text(), re.M))
    served = {path.removeprefix(PREFIX) for path in document["paths"] if path.startswith(PREFIX)}
    assert listed == served - {"/openapi.json"}


def test_every_operation_is_answered_as_described(db, console, document):
    described = operations(expanded(document, document))
    answered = set()

    def ask(method, pattern, body=None, query="", **names):
        path = pattern if pattern in document["paths"] else PREFIX + pattern
        operation = described[method, path]
        if body is not None:
            validate(operation["requestBody"]["content"]["application/json"]["schema"], body)
        answer = console.request(method, path.format(**names) + query, body)
        assert str(answer.status) in operation["responses"], f"{path}: {answer.text}"
        if answer.status != 204:
            kind = answer.headers.get_content_type()
            schema = operation["responses"][str(answer.status)]["content"][kind]["schema"]
            validate(schema, answer.json if kind == "application/json" else answer.text)
        answered.add((method, path))
        return answer

    def operate(pattern, body=None, **names):
        ask("POST", pattern, body, "?preview=true", **names)
        return ask("POST", pattern, body, **names).json

    # Something of each kind, so that lists have items and nullable fields are seen both ways.
    gate = SqlGate(db)
    talks = sql("DO $$BEGIN RAISE NOTICE 'hello'; END$$; SELECT 1 AS n", outputs=["n"])
    failed = db.run("p", task("a", talks), task("b", sql("SELECT 1 / 0"), after=["a"]), description="Fails.")
    db.call("schedule_process", "p", "0 0 1 1 *")
    db.define("gated", task("a", sql(gate.query)))
    db.define("waits", task("a", call("depends_on", "p", "yesterday", on_failure="wait")), deadline="1 s")
    waiting = operate("/runs", {"process": "waits", "tasks": ["a"]})["run_id"]
    db.wait_for_task(waiting, "a")
    days = {"process": "gated", "first_day": "2025-01-01", "last_day": "2025-01-03"}
    operate("/backfills/plan", days)
    backfill_id = operate("/backfills", days)["backfill_id"]
    gate.wait_for_visit()

    for (method, path), operation in described.items():
        required = {p["name"] for p in operation.get("parameters", []) if p["required"]}
        if method == "GET":
            for run_id, process in [(failed, "p"), (waiting, "waits")]:
                query = "?task=a" if "task" in required else ""
                ask(method, path, None, query, run_id=run_id, process=process, backfill_id=backfill_id)

    for verb in ("pause", "resume", "stop", "retry", "stop"):
        operate("/backfills/{backfill_id}/" + verb, backfill_id=backfill_id)
        if verb == "stop":
            db.execute("CALL dsched.wait_backfill(%s, '30 s')", backfill_id)
    operate("/runs/{run_id}/pause", run_id=waiting)
    operate("/runs/{run_id}/resume", run_id=waiting)
    operate("/runs/{run_id}/stop", run_id=waiting)
    db.wait(waiting)
    for pattern, body in [
        ("/runs/retry", {"run_ids": [failed]}),
        ("/runs/{run_id}/retry", None),
        ("/runs/{run_id}/rerun", None),
        ("/runs/{run_id}/force-success", {"task": "b"}),
    ]:
        operate(pattern, body, run_id=failed)
        db.wait(failed)
    operate("/processes", db.call("export_process", "p"))
    db.wait(operate("/processes/{process}/mark-success", {"schedule_time": "2025-01-01"}, process="p")["run_id"])
    operate("/processes/{process}/disable", process="p")
    operate("/processes/{process}/enable", process="p")
    ask("POST", "/session", {"user": ADMIN, "password": PASSWORD})
    ask("DELETE", "/session")
    assert answered == described.keys()

    failure = described["GET", PREFIX + "/runs/{run_id}"]["responses"]["default"]["content"]["application/json"]
    validate(failure["schema"], console.get("runs/0").json)


def test_the_pages_types_are_those_of_the_schemas():
    def from_typescript(text):
        text = re.sub(r"\{ \[\w+: string]: (\w+) }", r"\1{}", text)
        return re.sub(r'[\s"]', "", text).strip("|").replace("|null", "?")

    def from_schema(text):
        return text.split()[0].replace("integer", "number")

    source = re.sub(r"/\*.*?\*/", "", (ROOT / "src/console/web/api/types.ts").read_text(), flags=re.S)
    declared = {name: from_typescript(words) for name, words in re.findall(r'type (\w+) =([^;]*"[^;]*);', source)}
    for name, base, body in re.findall(r"interface (\w+)(?:<Item>)?(?: extends (\w+))? \{(.*?)\n}", source, re.S):
        fields = {field: from_typescript(text) for field, text in re.findall(r"^    (\S+): ([^;]+);", body, re.M)}
        declared[name] = fields | ({"...": base} if base else {})

    described = {
        name: from_schema(value) if isinstance(value, str) else {key: from_schema(text) for key, text in value.items()}
        for name, value in json.loads((ROOT / "src/console/api/schemas.json").read_text()).items()
    }
    assert declared == described
