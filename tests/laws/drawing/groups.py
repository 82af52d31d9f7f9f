"""Draws each user's rule, with its controls, its clock and its traffic."""

from tests.laws.case import CENTRAL_RULES, GRAPH_GAMES, OWN_MODEL
from tests.laws.drawing.choices import TRAFFIC, keys
from tests.laws.drawing.spectrum import BONDING, NEVER_BONDED

SCRIPTED = "own_code.py:Scripted"
TALKER = "own_code.py:Talker"
RESTLESS = "own_code.py:Restless"
WITNESS = "own_code.py:Witness"
LISTENER = "own_code.py:Listener"
MEASURER = "own_code.py:Measurer"
LOCAL = "own_code.py:Local"
IMPATIENT = "own_code.py:Impatient"
PRICES = "interference-prices"
BANDITS = ("kl-ucb", "thompson")
SURVEYING = ("probe", "anneal")
FORGETFUL = (*BANDITS, *SURVEYING)
RANGE = {"low": 2, "high": 23}


def add_groups(choose, case):
    for number, user in enumerate(case.users):
        has_traffic = TRAFFIC in choose.features and (number == 0 or choose.one_of(True, True, False))
        user.group = _group(choose, case, number, has_traffic)


def _group(choose, case, number, has_traffic):
    """User 0 is never fixed and always counted, so that the metrics count somebody."""
    rule = choose.one_of(*_rules(choose, case, number, has_traffic))
    rounds = choose.rounds
    group = keys(rule=rule, join=choose.sometimes(rounds // 4), leave=choose.sometimes(rounds * 3 // 4))
    if number and rule not in CENTRAL_RULES:
        group |= keys(counted=choose.rarely(rule == "fixed"))
    if has_traffic:
        group["traffic"] = _traffic(choose, case)
    elif choose.is_radio:
        group |= keys(demand_mbps=choose.sometimes(0.4 * _usual_mbps(case), 3 * _usual_mbps(case)))
    if choose.model == OWN_MODEL and rule != "central":  # which has a parameter of that name
        group |= choose.one_of({}, {"effort": 3}, {"effort": [4, 2]})
    if choose.model == "wifi":
        group |= _wifi_controls(choose, case, rule)
    if rule == "fixed":
        if choose.widths and NEVER_BONDED in BONDING[choose.bands]:  # a law may move the user to that channel
            group.pop("width_mhz", None)
        return group | _fixed(choose)
    if rule in CENTRAL_RULES:
        return group | _central(choose, rule)
    group |= _parameters(choose, rule)
    if rule in (TALKER, "exponential"):
        group["announce"] = choose.one_of({"on": "every-round"}, {"on": "change"}, {"repeats": 1, "heartbeat": 5})
    if choose.rarely(True):
        group |= _clock(choose)
    if choose.seeded_users and number == 1 and not case.users[0].track:
        group |= keys(at_degree=choose.sometimes(1))
    return group


def _rules(choose, case, number, has_traffic):
    rules = [SCRIPTED, TALKER]
    if number:
        rules.append("fixed")
    if not choose.learning:
        return rules
    rules += [RESTLESS, "lastra", "random", "central", choose.one_of(*BANDITS)]
    if case.get("spectrum.known", True):
        rules.append("exponential")
    if choose.model != OWN_MODEL:
        rules += [LISTENER, "aloha", choose.one_of(*SURVEYING, "acs")]
    if choose.is_radio:
        rules += [MEASURER, PRICES]
    if choose.is_radio and choose.bands == 1:
        rules.append("wmmse")
    if case.has_positions:
        rules.append(LOCAL)
    if has_traffic:
        rules.append(IMPATIENT)
    return rules


def _wifi_controls(choose, case, rule):
    """A script goes round its widths and thresholds. A fixed user may be wider than the bands."""
    widths = (20, 40, 80) if rule == "fixed" and choose.widths else choose.widths
    threshold = case.get("payoff.carrier_sense_dbm", -72)  # the model's is refused if nobody may have it
    group = keys(
        width_mhz=choose.one_of(widths[-1], list(widths), 40, None) if widths else None,
        carrier_sense_dbm=choose.sometimes(threshold, [-82, -62], {"low": -90, "high": -60, "levels": 2}),
    )
    if rule in (SCRIPTED, TALKER):
        lists = {"widths": group.get("width_mhz"), "thresholds": group.get("carrier_sense_dbm")}
        group |= {name: values for name, values in lists.items() if isinstance(values, list)}
    return group


def _fixed(choose):
    group = {"band": choose.one_of(*range(choose.bands))}
    if choose.is_radio:
        group |= choose.one_of({}, {"power_dbm": 10}, {"power_dbm": 23}, {"silent": 1})
    return group


def _central(choose, rule):
    group = keys(age=choose.sometimes(1, 3), period=choose.sometimes(5))
    if rule == "central":
        group["effort"] = 0.1
    if rule == "wmmse":
        group["power_dbm"] = RANGE
    return group | _learners_controls(choose)


def _parameters(choose, rule):
    if rule in (SCRIPTED, TALKER):
        return _script(choose) | keys(sensing=choose.sometimes(True))
    if rule in ("lastra", "random", PRICES):
        return _learners_controls(choose)
    if rule in FORGETFUL:
        return keys(memory=choose.one_of(None, 6))
    return {}


def _learners_controls(choose):
    if choose.is_radio:
        return choose.one_of({}, {"silent": True}, {"power_dbm": [5, 20]}, {"power_dbm": RANGE | {"levels": 3}})
    return choose.one_of({}, {"silent": True}) if choose.model in GRAPH_GAMES else {}


def _script(choose):
    bands = choose.several(choose.one_of(1, 2), *range(choose.bands))
    script = {"bands": bands}
    if choose.bands > 1 and choose.model != OWN_MODEL and choose.rarely(True):
        script["second_bands"] = [choose.one_of((band + 1) % choose.bands, -1) for band in bands]
    if choose.model in GRAPH_GAMES:
        silences = choose.rarely([0, 1], [1, 0, 0])
        return script | ({"silent": True, "silences": silences} if silences else {})
    if choose.one_of(False, True):
        powers = script["powers"] = choose.one_of([20], [5], [5, 20], [23, 12])
        script |= choose.one_of({"power_dbm": powers}, {"controls": {"power_dbm": powers}}, {"power_dbm": RANGE})
        if choose.is_radio:
            script |= choose.one_of({}, {"silences": [0, 1]}, {"silences": [1, 0]}, {"silent": False})
    return script


def _clock(choose):
    period = choose.one_of(2, 3, *choose.if_seeded([2, 4]))
    return keys(period=period, phase=choose.sometimes(1, *choose.if_seeded("random")))


def _usual_mbps(case):
    """About what a link gets."""
    if case.get("payoff.rate") == "802.15.4":
        return 0.125
    return 20 if case.get("propagation") is not None else case.get("payoff.band_mbps", 1) / 2


def _traffic(choose, case):
    """From a link that is mostly idle to one that is overloaded, with a few packets in a round."""
    round_ms = case.get("round_ms")
    mbps = choose.one_of(0.5, 0.1, 3) * _usual_mbps(case)
    every_ms = choose.one_of(0.4, 2.5) * round_ms
    packet_bytes = round(mbps * every_ms * 1000 / 8)
    mbps = packet_bytes * 8 / every_ms / 1000  # so that a period has whole packets
    load = choose.one_of(
        {"mbps": mbps, "packet_bytes": packet_bytes},
        {"every_ms": every_ms, "packet_bytes": packet_bytes},
        {"mbps": mbps, "every_ms": every_ms},
        {"mbps": 2 * mbps, "every_ms": every_ms, "packet_bytes": packet_bytes},
    )
    deadline_ms = choose.sometimes(0.7 * round_ms, 3.3 * round_ms)
    return load | keys(deadline_ms=deadline_ms, buffer_packets=choose.sometimes(1, 3))
