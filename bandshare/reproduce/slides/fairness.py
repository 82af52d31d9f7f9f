"""LASTra's fairness against that of DLA, and of trial and error."""

from bandshare.display.charts import Axis, Chart
from bandshare.reproduce.slides.convergence import WITH_EXPECTED, WITH_NOISE
from bandshare.reproduce.study import Check, Claim, Study, curve, mean_of, positive
from bandshare.reproduce.trials import NOISY, Lab, network
from bandshare_channel.arrays import Floats

ROUNDS = 500
CLOSE_UP = 15
DLA = {"rule": "dla", "scale": "fixed", "power": 1.0}
"""As in its source, on payoffs that are not scaled."""
PLAIN_DLA = network("DLA, γ = 10", "network1", DLA | {"gamma": 10}, rounds=ROUNDS)
TUNED_DLA = network("DLA, tuned", "network1", DLA | {"gamma": 4720, "power": 0.487}, rounds=ROUNDS)
NOISY_DLA = network("DLA, tuned for noise", "network1", DLA | {"gamma": 1e5, "power": 0.158}, NOISY, rounds=ROUNDS)
SMALL_LASTRA = network("LASTra", "network2")
TRIAL_AND_ERROR = network("Trial and error", "network2", {"rule": "trial-and-error", "epsilon": 0.01})


def against_dla(lab: Lab) -> Study:
    trials = WITH_EXPECTED, PLAIN_DLA, TUNED_DLA, WITH_NOISE, NOISY_DLA
    lastra, plain, tuned, noisy_lastra, noisy_dla = (lab.play(trial)["jain"][:, :ROUNDS] for trial in trials)
    return Study(
        "LASTra against DLA on Network 1",
        "DLA is a reconstruction, and the slides give no γ. Tuned, it has γ = 4,720 and steps of 1/t^0.487, or for "
        "noise (1,000 slots of contention) γ = 100,000 and 1/t^0.158. LASTra keeps ε = 0.5/t. Differences are "
        "between runs of one seed.",
        [
            _chart("dla", "Expected feedback", {"LASTra": lastra, "DLA, tuned": tuned, "DLA, γ = 10": plain}),
            _chart(
                "dla-noise",
                f"Under noise, from round {CLOSE_UP}",
                {"LASTra": noisy_lastra, "DLA, tuned": noisy_dla},
                CLOSE_UP,
            ),
        ],
        [beats_dla(lastra - plain, lastra - tuned, noisy_lastra - noisy_dla)],
        NOISY_DLA,
    )


def beats_dla(over_plain: Floats, over_tuned: Floats, under_noise: Floats) -> Claim:
    """Each is LASTra's index less DLA's, [run, round]."""
    return Claim(
        "fairer-than-dla",
        "Slides, LASTra vs DLA",
        "LASTra is fairer than DLA.",
        [_lead("DLA's at γ = 10", over_plain)],
        wider=[_lead("tuned DLA's", over_tuned), _lead("tuned DLA's under noise", under_noise)],
    )


def against_trial_and_error(lab: Lab) -> Study:
    lastra = lab.play(SMALL_LASTRA)["jain"]
    other = lab.play(TRIAL_AND_ERROR)["jain"]
    return Study(
        "LASTra against trial and error on Network 2",
        "10 users with expected feedback. Trial and error is a reconstruction, with ε = 0.01.",
        [_chart("trial-and-error", "Fairness on Network 2", {"LASTra": lastra, "Trial and error": other})],
        [beats_trial_and_error(lastra - other)],
        TRIAL_AND_ERROR,
    )


def beats_trial_and_error(lead: Floats) -> Claim:
    core = [_lead("trial and error's", lead)]
    return Claim("fairer-than-trial-and-error", "Slides, LASTra vs T&E", "LASTra is fairer than trial and error.", core)


def _lead(rival: str, lead: Floats) -> Check:
    rounds = lead.shape[1]
    label = f"LASTra's Jain index less {rival}, rounds {rounds // 2}–{rounds - 1}"
    return positive(label, mean_of(lead[:, rounds // 2 :].mean(axis=1)))


def _chart(name: str, title: str, indices: dict[str, Floats], first: int = 0) -> Chart:
    lines = [curve(label, jain, index, first=first) for index, (label, jain) in enumerate(indices.items())]
    rounds = max(jain.shape[1] for jain in indices.values())
    return Chart(
        name,
        title,
        Axis("Round", 0, rounds, "linear" if first else "symlog"),
        Axis("Jain's index", high=1),
        lines,
        smoothable=bool(first),
    )
