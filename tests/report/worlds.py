"""Small scenarios for the figures' tests."""

HOSTILE = "_</script><img src=x onerror=alert(1)> $\\frac{$ & {{7*7}}"


def scenario(users=9, bands=(0.3, 0.5, 0.8), rounds=20, **sections):
    spectrum = {"availability": list(bands), "feedback": "expected"}
    return {"rounds": rounds, "spectrum": spectrum, "groups": [{"rule": "lastra", "count": users}], **sections}
