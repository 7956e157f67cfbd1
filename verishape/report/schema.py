"""The JSON Schema of result.json, made from the record's own types."""

import json
from typing import Any

import msgspec

from verishape.result.record import FORMAT_VERSION, Result


def schema_json() -> str:
    (root,), definitions = msgspec.json.schema_components([Result], ref_template="#/$defs/{name}")
    for definition in definitions.values():
        if definition.get("additionalProperties") is False:  # a later release may add keys to the same version
            del definition["additionalProperties"]
    record: dict[str, Any] = definitions["Result"]
    record["properties"] |= {"format": {"const": "verishape-result"}, "version": {"const": FORMAT_VERSION}}
    record["required"] = ["format", "version", *record["required"]]
    record["description"] = "A section that was not produced is left out, and so is a key at its default."
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "verishape result file"}
    return json.dumps(head | root | {"$defs": dict(sorted(definitions.items()))}, indent=1) + "\n"


if __name__ == "__main__":
    print(schema_json(), end="")
