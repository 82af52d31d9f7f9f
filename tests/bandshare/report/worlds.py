"""Small scenarios for the figures' tests."""

HOSTILE = "_</script><img src=x onerror=alert(1)> $\\frac{$ & {{7*7}}"


def scenario(users=9, bands=(0.3, 0.5, 0.8), rounds=20, **sections):
    spectrum = {"availability": list(bands), "feedback": "expected"}
    return {"rounds": rounds, "spectrum": spectrum, "groups": [{"rule": "lastra", "count": users}], **sections}


WIFI = {
    "rounds": 40,
    "round_ms": 100,
    "spectrum": {"bands": "wifi-2.4-1-6-11"},
    "payoff": {"model": "wifi"},
    "topology": {"kind": "random", "side": 50},
    "groups": [{"rule": "lastra", "count": 4}],
}
AMONG_PRIMARIES = WIFI | {
    "spectrum": WIFI["spectrum"] | {"missed_detection": 0.1},
    "primaries": [{"channel": 6, "x": 20, "y": 30, "reach": 35, "activity": 0.6}],
    "groups": [*WIFI["groups"], {"rule": "fixed", "count": 2, "channel": 11}],
}
