"""A deployed policy makes the moves that it made in the environments, whatever it observes and in any world."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pettingzoo.test import parallel_api_test

import bandshare
from bandshare.environment.layouts import outcomes_of
from bandshare_channel.models.common_outcomes import POSITION
from tests.laws.case import MODELS
from tests.laws.law import law, show
from tests.laws.playing import written
from tests.laws.strategy import cases, changing_cases
from tests.laws.variants import with_rule
from tests.playing import experiment_of
from tests.policies import rewards_in, rewards_in_copies, rewards_of_run, save_random_policy

ANNOUNCING = [None, "every-round", {"on": "change", "heartbeat": 3}]


def with_learners(case, count, announce):
    """Its first users are one group of learners."""
    case = with_rule(case, 0, "external")
    group = {key: value for key, value in case.users[0].group.items() if key not in ("period", "phase", "counted")}
    if announce:
        group["announce"] = announce
    for user in case.users[:count]:
        if user is not case.users[0] and user.group["rule"] == "fixed":
            break
        user.group = group
    return case


def observable(path):
    experiment = experiment_of(path)
    names = ["band", "throughput", "round", "user", "users", "sensed", *experiment.rules[0].controls]
    names += [
        name for name in outcomes_of(experiment, 0) if experiment.graph.positions is not None or name not in POSITION
    ]
    if experiment.world.spectrum.known:
        names.append("quality")
    return [*names, "neighbours", "heard"]


def draw_task(data, path):
    messages = data.draw(st.sampled_from([None, 3]))
    task = {"messages": messages, "history": data.draw(st.sampled_from([2, 1, 3]))}
    task["continuous"] = data.draw(st.booleans())
    if data.draw(st.integers(0, 4)) < 4:
        names = observable(path)
        left_out = data.draw(st.sets(st.sampled_from(names[1:])))
        wanted = [name for name in data.draw(st.permutations(names)) if name not in left_out]
        task["observe"] = list(dict.fromkeys([*wanted, "message", "heard"] if messages else wanted))
        if "heard" in task["observe"]:
            task["list_length"] = data.draw(st.sampled_from([None, 1, 2]))
    return task


def check_deployment(case, data, on):
    announce = data.draw(st.sampled_from(ANNOUNCING))
    case = with_learners(case, data.draw(st.sampled_from([3, 2, 1])), announce)
    show(case)
    seed = case.get("seed")
    with written(case) as path:
        task = draw_task(data, path)
        env = bandshare.parallel_env(path, **task)
        act = save_random_policy(env, path.with_name("policy.onnx"))
        settings = {"groups.0.rule": "policy", "groups.0.network": "policy.onnx", "groups.0.announce": None}
        runs = [
            bandshare.run(
                path, settings=settings | {"seed": each}, on=on, out=path.with_name(str(each)), progress=False
            )
            for each in (seed, seed + 1)
        ]
        deployed = [rewards_of_run(run) for run in runs]
        assert [rewards_in(env, act, each) for each in (seed, seed + 1)] == deployed
        assert rewards_in_copies(bandshare.vector_env(path, copies=2, flat=True, **task), act, seed) == deployed
        parallel_api_test(env, num_cycles=5)


@pytest.mark.filterwarnings("ignore:.*(No agents present|was dead|was given|Live agent)")
@pytest.mark.parametrize("model", [*MODELS, "changing"])
@law(examples=3)
@given(data=st.data())
def test_a_policy_earns_in_a_run_what_it_earned_in_the_environments(model, data):
    check_deployment(data.draw(changing_cases() if model == "changing" else cases([model])), data, "memory")


@law(examples=1)
@given(data=st.data())
def test_the_same_holds_as_processes(data):
    check_deployment(data.draw(changing_cases()), data, "processes")
