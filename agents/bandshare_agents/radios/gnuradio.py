"""The adapter for a GNU Radio flowgraph that holds an XMLRPC Server block.

That block serves get_NAME and set_NAME for each of the flowgraph's variables.

A flowgraph outlives its agent, so two things bound each transmission. A guard process ends it if the agent dies or
freezes. A flowgraph that has `transmit_limit` ends it by itself, which also holds if the agent's host vanishes.
"""

import time
from http.client import HTTPException
from urllib.parse import parse_qsl, urlsplit
from xml.parsers.expat import ExpatError
from xmlrpc.client import Error, Fault, ServerProxy

from bandshare_agents.radios import Radio
from bandshare_agents.radios.flowgraph_guard import Guard
from bandshare_protocol.errors import InputError
from bandshare_protocol.validation import suggestion

VARIABLES = ("frequency", "transmitting", "throughput", "transmit_limit")
OPTIONAL = "transmit_limit"
SPARE_SECONDS = 1.0
"""How long a transmission may outlast its dwell, while the agent reads the throughput and switches off."""


class GnuRadio(Radio):
    """The URL's query gives the flowgraph's own names for the variables, as in ?frequency=center_freq."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        renamed = dict(parse_qsl(parts.query))
        names = dict(zip(VARIABLES, VARIABLES, strict=True)) | renamed
        for key in names:
            if key not in VARIABLES:
                raise InputError(f"--radio: the adapter has no variable '{key}'. {suggestion(key, VARIABLES)}")
        server = parts._replace(query="").geturl()
        flowgraph = ServerProxy(server)
        has_limit = True
        for key, name in names.items():
            try:
                getattr(flowgraph, f"get_{name}")()
            except Fault:
                if key == OPTIONAL and key not in renamed:
                    has_limit = False
                    continue
                raise InputError(
                    f"--radio: the flowgraph at {url} has no variable '{name}'. Add it, or end the URL in ?{key}=NAME."
                ) from None
            except (OSError, Error, HTTPException, ExpatError) as error:
                raise InputError(
                    f"--radio: no XML-RPC server answers at {url} ({error}). Start the flowgraph first."
                ) from None
        self._set_frequency = getattr(flowgraph, f"set_{names['frequency']}")
        self._set_transmitting = getattr(flowgraph, f"set_{names['transmitting']}")
        self._get_throughput = getattr(flowgraph, f"get_{names['throughput']}")
        self._set_limit = getattr(flowgraph, f"set_{names['transmit_limit']}") if has_limit else None
        self._throughput = 0.0
        self._set_transmitting(0)  # a host that vanished may have left it on the air
        self._guard = Guard(server, f"set_{names['transmitting']}")

    def tune(self, frequency: float) -> None:
        self._set_frequency(frequency)

    def transmit(self, seconds: float) -> None:
        limit = seconds + SPARE_SECONDS
        if self._set_limit:
            self._set_limit(limit)
        self._guard.allow(limit)
        try:
            self._set_transmitting(1)
            time.sleep(seconds)
            self._throughput = self._get_throughput()  # a probe shows the present, so read it while still on the air
        finally:
            self._set_transmitting(0)
            self._guard.allow(0)

    def measure(self) -> float:
        return self._throughput

    def close(self) -> None:
        try:
            self._set_transmitting(0)
        finally:
            self._guard.close()
