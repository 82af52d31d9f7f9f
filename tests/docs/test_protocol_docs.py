"""The protocol's page, its AsyncAPI file and its transcript agree with the code."""

import json
import re
import subprocess
import sys
from functools import reduce

from jsonschema import Draft7Validator

from bandshare_protocol.wire.messages import PROTOCOL_VERSION
from tests import ROOT
from tests.brokers import needs_mosquitto

API = json.loads((ROOT / "docs/asyncapi.json").read_text())


def written_by(script, folder):
    subprocess.run([sys.executable, ROOT / "scripts" / script, folder / "file"], check=True)
    return (folder / "file").read_text()


def checked_messages(transcript):
    """Each message's kind, topic and payload, once it has passed its schema."""
    for line in transcript.splitlines()[2:]:
        topic, payload = line.split(" ", 1)
        ((kind, channel),) = [
            (kind, channel)
            for kind, channel in API["channels"].items()
            if re.fullmatch(re.sub("{.+?}", "[^/]+", channel["address"]), f"bandshare/run/{topic}")
        ]
        schema = channel["messages"][kind]["payload"] | {"components": API["components"]}
        Draft7Validator(schema).validate(json.loads(payload))
        yield kind, topic, payload


def test_the_asyncapi_file_is_current(tmp_path):
    assert json.loads(written_by("write-asyncapi", tmp_path)) == API, "run scripts/write-asyncapi"


def test_its_schemas_are_draft_7_and_its_references_resolve():
    for schema in API["components"]["schemas"].values():
        Draft7Validator.check_schema(schema)
    references = re.findall(r'"\$ref": "#/(.+?)"', text := json.dumps(API))
    assert len(references) == text.count('"$ref"')
    assert all(reduce(dict.get, reference.split("/"), API) for reference in references)
    assert "prefixItems" not in text


def test_the_page_names_every_key_that_an_agent_meets():
    page = (ROOT / "docs/protocol.md").read_text()
    assert page.startswith(f"# The protocol, version {PROTOCOL_VERSION}\n")
    payloads = [channel["messages"][kind]["payload"]["$ref"] for kind, channel in API["channels"].items()]
    for name in (*(payload.rpartition("/")[2] for payload in payloads), "Seat", "Place", "Public", "Announcing"):
        for key in API["components"]["schemas"][name]["properties"]:
            assert re.search(rf"`(\w+\.)?{key}[`.]", page), f"{name}.{key}"


@needs_mosquitto
def test_the_transcript_is_what_a_run_sends(tmp_path):
    kept = list(checked_messages((ROOT / "docs/transcript.txt").read_text()))
    fresh = list(checked_messages(written_by("write-transcript", tmp_path)))
    assert {kind for kind, _, _ in kept} == set(API["channels"])

    def rounds(messages):
        """Without resends, which depend on timing."""
        return {message for message in messages if "control" not in message[1] and "waiting" not in message[2]}

    assert rounds(fresh) == rounds(kept), "run scripts/write-transcript"
