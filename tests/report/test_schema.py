import json
from pathlib import Path

import jsonschema
import pytest
from audit_records import record

from verishape.report.schema import schema_json

PUBLISHED = Path(__file__).parents[2] / "docs" / "result.schema.json"


def structure(text):
    return json.loads(text, object_hook=lambda entry: {key: entry[key] for key in entry if key != "description"})


def test_the_published_schema_is_the_records():
    remedy = "run: python -m verishape.report.schema > docs/result.schema.json"
    assert structure(PUBLISHED.read_text("utf-8")) == structure(schema_json()), remedy


def test_it_is_a_schema_that_a_full_record_fits():
    schema = json.loads(schema_json())
    jsonschema.Draft202012Validator.check_schema(schema)
    jsonschema.validate(json.loads(record()[0].to_json()), schema)


@pytest.mark.parametrize("change", [{"format": "other"}, {"version": 2}, {"verdict": "passed"}, {"properties": [{}]}])
def test_it_refuses_what_is_no_record(change):
    validator = jsonschema.Draft202012Validator(json.loads(schema_json()))
    assert not validator.is_valid(json.loads(record(["proved"])[0].to_json()) | change)
