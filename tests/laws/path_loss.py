"""The simulator's path loss and noise, from the manual's formulas. It too imports nothing of bandshare."""

from math import dist, floor, hypot, log10, pi

LIGHT = 299_792_458
THERMAL_DBM_PER_HZ = -173.975


def noise_dbm(propagation, edges):
    low, high = edges
    thermal = THERMAL_DBM_PER_HZ + 10 * log10(high - low) + propagation.get("noise_figure_db", 7)
    return propagation.get("noise_dbm", thermal)


def gains_db(propagation, bands, transmitters, receivers):
    """By [receiver][transmitter], for a world with no shadowing."""
    middle = (min(low for low, _ in bands) + max(high for _, high in bands)) / 2
    hertz = propagation.get("frequency", middle)
    gains = [[-loss_db(propagation, hertz, start, end) for start in transmitters] for end in receivers]
    for user in range(len(gains)):
        gains[user][user] += propagation.get("antenna_gain_db", 0)
    return gains


def loss_db(propagation, hertz, start, end):
    metres = max(dist(start, end), 1)
    match propagation.get("model", "log-distance"):
        case "log-distance":
            at_one_metre = propagation.get("reference_db", free_space(hertz, 1))
            return at_one_metre + 10 * propagation.get("exponent", 3.5) * log10(metres)
        case "free-space":
            return free_space(hertz, metres)
        case "enterprise":
            walls = walls_between(start, end, propagation.get("wall_spacing"))
            return enterprise(hertz, metres) + walls * propagation.get("wall_db", 7)
        case "p1411":
            return p1411(hertz, metres, *propagation.get("heights", [1.5, 1.5]))
        case "umi-los":
            return umi_in_sight(hertz, metres, *propagation.get("heights", [10, 1.5]))
        case "umi-nlos":
            return umi_out_of_sight(hertz, metres, *propagation.get("heights", [10, 1.5]))
        case model:
            raise NotImplementedError(f"the simulator has no formula for {model}")


def free_space(hertz, metres):
    return 20 * log10(4 * pi * metres * hertz / LIGHT)


def enterprise(hertz, metres):
    return 40.05 + 20 * log10(hertz / 2.4e9) + 20 * log10(min(metres, 10)) + 35 * log10(max(metres, 10) / 10)


def walls_between(start, end, spacing):
    if spacing is None:
        return 0
    return sum(abs(floor(one / spacing) - floor(other / spacing)) for one, other in zip(start, end, strict=True))


def p1411(hertz, metres, high, low):
    wavelength = LIGHT / hertz
    break_point = 4 * high * low / wavelength
    slope = 20 if metres <= break_point else 40
    return abs(20 * log10(wavelength**2 / (8 * pi * high * low))) + 6 + slope * log10(metres / break_point)


def umi_in_sight(hertz, metres, high, low):
    direct = hypot(metres, high - low)
    break_point = 4 * (high - 1) * (low - 1) * hertz / LIGHT
    if metres <= break_point:
        return 32.4 + 21 * log10(direct) + 20 * log10(hertz / 1e9)
    return 32.4 + 40 * log10(direct) + 20 * log10(hertz / 1e9) - 9.5 * log10(break_point**2 + (high - low) ** 2)


def umi_out_of_sight(hertz, metres, high, low):
    around = 22.4 + 35.3 * log10(hypot(metres, high - low)) + 21.3 * log10(hertz / 1e9) - 0.3 * (low - 1.5)
    return max(around, umi_in_sight(hertz, metres, high, low))
