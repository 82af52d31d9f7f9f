"""Steps of one copy in a second of processor time, resets included. Run: python -m benchmarks.environments"""

from time import process_time

import bandshare

COPIES = (64, 256)
LEAST_GAIN = 10
CASES = {
    "network1": ("network1", {}),
    "network2": ("network2", {}),
    "graphical": ("graphical", {}),
    "office": ("office", {"rounds": 100}),
    "2 learners among network2's users": ("network2", {"groups.1": {"rule": "external", "count": 2}}),
}


def steps_a_second(env, actions, is_over, copies=1):
    """In the quickest of three episodes, in which every learner acts at random."""
    rates = []
    for _ in range(3):
        started, steps = process_time(), 1
        env.reset(seed=1)
        while not is_over(env.step(actions[steps % len(actions)])):
            steps += 1
        rates.append(copies * steps / (process_time() - started))
    return max(rates)


def alone(scenario, settings):
    env = bandshare.parallel_env(scenario, settings, flat=True)
    actions = [{agent: env.action_space(agent).sample() for agent in env.possible_agents} for _ in range(8)]
    return steps_a_second(env, actions, lambda _: not env.agents)


def at_once(scenario, settings, copies):
    envs = bandshare.vector_env(scenario, settings, copies=copies, flat=True)
    return steps_a_second(envs, [envs.action_space.sample() for _ in range(8)], lambda step: step[3][0], copies)


if __name__ == "__main__":
    missed = False
    for name, case in CASES.items():
        one, many = alone(*case), {copies: at_once(*case, copies) for copies in COPIES}
        missed |= min(many.values()) < LEAST_GAIN * one
        gains = [f"{rate:,.0f} in {copies} copies ({rate / one:.0f} times)" for copies, rate in many.items()]
        print(f"{name}: {one:,.0f} alone, {', '.join(gains)}")
    raise SystemExit(missed)
