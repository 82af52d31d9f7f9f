"""`bandshare schema`."""

import json


def command() -> None:
    """Print the JSON Schema of scenario files, with which editors complete and check them."""
    from bandshare.scenarios.schema import scenario_schema

    print(json.dumps(scenario_schema(), indent=2))
