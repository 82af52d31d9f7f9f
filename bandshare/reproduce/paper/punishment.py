"""Fig. 4: a cheater, and its neighbours' answer."""

from bandshare.display.charts import Axis, Chart
from bandshare.reproduce import measures
from bandshare.reproduce.study import Claim, Study, curve, mean_of, positive
from bandshare.reproduce.trials import GRAPHS, Lab, Trial
from bandshare_channel.arrays import Floats

HONEST = Trial("Honest", "cheater", {"groups.1.rule": "exponential"}, measures.cheating, GRAPHS)
PUNISHED = Trial("Punished", "cheater", {}, measures.cheating, GRAPHS)
UNPUNISHED = Trial("Unpunished", "cheater", {"groups.0.punish": False}, measures.cheating, GRAPHS)
DODGING = Trial("Punished, dodging", "cheater", {"groups.1.adaptive": True}, measures.cheating, GRAPHS)
UNSEEN = 15
LATE = 25


def study(lab: Lab) -> Study:
    played = {trial.label: lab.play(trial) for trial in (HONEST, PUNISHED, UNPUNISHED, DODGING)}
    honest, punished, _, dodging = (each["cheater"] for each in played.values())
    figures = [
        Chart(
            name,
            title,
            Axis("Round", 0, honest.shape[1]),
            Axis("Payoff", low=0),
            [curve(label, each[whose], index) for index, (label, each) in enumerate(played.items())],
        )
        for name, title, whose in (
            ("fig4", "The cheater", "cheater"),
            ("fig4-neighbours", "Its neighbours", "neighbours"),
        )
    ]
    return Study(
        "Fig. 4: punishing a cheater",
        "R = 1.2 and four equal bands. The cheater has three neighbours, uses two bands and announces one; a dodging "
        "one picks them by its scores. The paper defines neither cheating nor detection. This model is bandshare's, "
        f"and its threshold is set so that punishment starts in round {UNSEEN}, as in the paper.",
        [*figures],
        [cheating_pays(punished - honest), punishment_works(honest - punished, honest - dodging)],
        PUNISHED,
    )


def cheating_pays(gain: Floats) -> Claim:
    core = [positive(f"Its gain over an honest user, rounds 0–{UNSEEN - 1}", mean_of(gain[:, :UNSEEN].mean(axis=1)))]
    return Claim("cheating", "Paper, Fig. 4", "A cheater gains until it is found out.", core)


def punishment_works(loss: Floats, dodgers_loss: Floats) -> Claim:
    core, wider = (
        positive(f"{whose} loss against an honest user, from round {LATE}", mean_of(each[:, LATE:].mean(axis=1)))
        for whose, each in (("Its", loss), ("A dodging cheater's", dodgers_loss))
    )
    text = "Its neighbours learn to punish it, so that cheating no longer pays."
    return Claim("punishment", "Paper, Fig. 4", text, [core], wider=[wider])
