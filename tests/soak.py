"""Makes seeded faults in real runs. Each must end in the right digest or a named error: no hang, no wrong result.

    python -m tests.soak --faults 100 --arenas launcher lab docker limits

After a named error, the rounds that were kept must be right, and --resume must finish the run with the right digest.
Then the laws in tests/laws meet scenarios from a fresh seed.
"""

import argparse
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import docker
import psutil

import bandshare
from bandshare.launch.brokers import free_port, is_listening
from bandshare_protocol.links.endpoint import Endpoint
from tests.brokers import Lab, alive, descendants, recorded_rounds, someones_mosquitto, started, wait_for
from tests.playing import digest_of, experiment_of
from tests.relay import Relay, StrictRelay

USERS, ROUNDS, PATIENCE = 5, 500, 6
HANG_SECONDS = 120
SLOW_RULE = """
import sys, time
from bandshare_agents.rules.exponential import Exponential

class Slow(Exponential):
    def choose(self, seen):
        if "tests.playing" not in sys.modules:  # leaves time for the fault, but not where digests are worked out
            time.sleep(0.004)
        return super().choose(seen)
"""
NAMED = re.compile(r"user \d|channel model|coordinator|broker|interrupted", re.IGNORECASE)


def scenario(rng, folder):
    (folder / "slow.py").write_text(SLOW_RULE)
    path = folder / "soak.toml"
    path.write_text(
        f"rounds = {ROUNDS}\nseed = {rng.randrange(10**6)}\npatience = {PATIENCE}\n"
        f"spectrum.availability = [0.3, 0.5, 0.8]\npeer_links = {{ loss = 0.1, delay = {rng.randrange(3)} }}\n"
        f'[[groups]]\ncount = {USERS - 1}\nrule = "slow.py:Slow"\ngamma = 0.001\n'
        f'announce = "{rng.choice(["change", "every-round"])}"\n[[groups]]\ncount = 1\nrule = "lastra"\n'
    )
    return path


def reach_a_round(rng, out):
    round_ = rng.randrange(1, ROUNDS // 2)
    wait_for(lambda: recorded_rounds(out) >= round_, HANG_SECONDS)


def for_a_while(rng, begin, end):
    """Mostly within `patience`, and sometimes past it."""
    seconds = rng.choice([0.3, 1, 2.5, 2.5, 2 * PATIENCE])
    with suppress(psutil.NoSuchProcess, docker.errors.APIError):  # the victim may have ended
        begin()
        time.sleep(seconds)
        end()
    return f"for {seconds} s"


def harm_process(rng, name, process):
    if rng.random() < 0.5:
        process.kill()
        return f"kill {name}"
    return f"pause {name} {for_a_while(rng, process.suspend, process.resume)}"


def under_the_launcher(rng, path, out):
    with started("run", path, "--out", out, "--link", rng.choice(["direct", "aiomqtt"])) as launcher:
        reach_a_round(rng, out)
        family = {process.name(): process for process in descendants(launcher)}
        name = rng.choice(["launcher", "Ctrl-C", "mosquitto", "broker", "coordinator", "channel", "agent-1", "agent-4"])
        if name == "Ctrl-C":
            fault, _ = name, launcher.send_signal(signal.SIGINT)
        else:
            fault = harm_process(rng, name, psutil.Process(launcher.pid) if name == "launcher" else family[name])
        launcher.communicate(timeout=HANG_SECONDS)
        wait_for(lambda: not alive(family.values()), HANG_SECONDS)
    return fault


def in_a_lab(rng, path, out):
    with Lab(experiment_of(path), out.parent) as lab, Relay(lab.port) as relay:
        roles, broker = {}, lab.broker()
        for name in rng.sample(["coordinator", "channel", *(f"agent {user}" for user in range(USERS))], USERS + 2):
            roles[name] = lab.role(name.split()[0], "--link", rng.choice(["direct", "aiomqtt"]), url=relay.url)
        reach_a_round(rng, out)
        fault = rng.choice(["cut every connection", "restart the broker", "harm"])
        if fault == "cut every connection":
            relay.cut()
        elif fault == "restart the broker":
            broker.kill()
            wait_for(lambda: not is_listening(Endpoint(lab.url)))
            broker = lab.broker()
        else:
            name = rng.choice(["coordinator", "channel", "agent 0", "agent 1"])
            fault = harm_process(rng, name, psutil.Process(roles[name].pid))
        for role in roles.values():
            role.communicate(timeout=HANG_SECONDS)
    return fault


def in_containers(rng, path, out):
    with started("run", path, "--out", out, "--on", "docker") as launcher, closing(docker.from_env()) as engine:
        reach_a_round(rng, out)
        (coordinator,) = engine.containers.list(filters={"volume": str(out)})
        run, name = (
            coordinator.name.removesuffix("-coordinator"),
            rng.choice(["broker", "coordinator", "channel", "agent-1"]),
        )
        victim, network = engine.containers.get(f"{run}-{name}"), engine.networks.get(run)
        fault = rng.choice(["kill", "pause", "unplug"])
        if fault == "kill":
            how_long, _ = "", victim.kill()
        elif fault == "pause":
            how_long = for_a_while(rng, victim.pause, victim.unpause)
        else:
            alias = [name.split("-")[0]]
            how_long = for_a_while(
                rng, lambda: network.disconnect(victim), lambda: network.connect(victim, aliases=alias)
            )
        launcher.communicate(timeout=HANG_SECONDS)
        assert not engine.containers.list(all=True, filters={"name": run}), "containers were left behind"
    return f"{fault} the container of {name} {how_long}"


def on_a_limited_broker(rng, path, out):
    """Its packets are smaller than a batch, and it hangs up past Receive Maximum."""
    port, in_flight, qos = free_port(), rng.choice([1, 2, 10]), rng.choice([0, 1, 1])
    limits = ["max_packet_size 2048", "max_keepalive 10", f"max_inflight_messages {in_flight}", f"max_qos {qos}"]
    link = rng.choice([["--link", "direct"], ["--mqtt", "5"]])
    with ExitStack() as stack:
        _, broker = stack.enter_context(someones_mosquitto(out.parent, *limits, port=port))
        relay = stack.enter_context(StrictRelay(port, in_flight))
        launcher = stack.enter_context(started("run", path, "--out", out, "--broker", relay.url, *link))
        reach_a_round(rng, out)
        family = {process.name(): process for process in descendants(launcher)}
        fault = rng.choice(["cut every connection", "restart the broker", "harm"])
        if fault == "cut every connection":
            relay.cut()
        elif fault == "restart the broker":
            broker.kill()
            broker.wait()
            stack.enter_context(someones_mosquitto(out.parent, *limits, port=port))
        else:
            name = rng.choice(["coordinator", "channel", "agent-1"])
            fault = harm_process(rng, name, family[name])
        launcher.communicate(timeout=HANG_SECONDS)
        assert not relay.hang_ups, f"{fault}: a role went past Receive Maximum"
    return f"{fault} (QoS {qos}, {in_flight} in flight)"


ARENAS = {"launcher": under_the_launcher, "lab": in_a_lab, "docker": in_containers, "limits": on_a_limited_broker}


def trial(seed, arena):
    """The fault, and how the run ended. Raises if it ended in any way that it must not."""
    rng = random.Random(seed)
    with tempfile.TemporaryDirectory() as scratch:
        path, out = scenario(rng, Path(scratch)), Path(scratch, "run")
        fault = ARENAS[arena](rng, path, out)
        summary = bandshare.load(out).summary
        assert summary["digest"] == digest_of(experiment_of(path, {"rounds": summary["rounds"]})), (
            f"{fault}: wrong result"
        )
        if summary["complete"]:
            return fault, "right digest"
        assert NAMED.search(summary["reason"]), f"{fault}: {summary['reason']}"
        resumed = bandshare.resume(out, on=rng.choice(["processes", "memory"]), progress=False)
        assert resumed.summary["digest"] == digest_of(experiment_of(path)), f"{fault}: wrong result after --resume"
        return fault, f"named error, then resumed to the right digest: {summary['reason']:.70}"


def laws_hold(factor, seed):
    print(f"The laws. To repeat them: scripts/soak --faults 0 --laws {factor} --laws-seed {seed}", flush=True)
    environment = os.environ | {"LAWS_SEED": str(seed), "LAWS_FACTOR": str(factor)}
    command = [sys.executable, "-m", "pytest", "--quiet", Path(__file__).with_name("laws")]
    return subprocess.run(command, env=environment, check=False).returncode == 0


def main():
    parser = argparse.ArgumentParser("python -m tests.soak", description=__doc__.splitlines()[0])
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--arenas", nargs="+", choices=ARENAS, default=list(ARENAS))
    parser.add_argument("--laws", type=int, default=25, help="times the test command's examples, or 0 for none")
    parser.add_argument("--laws-seed", type=int, default=random.randrange(1, 10**9), help="by default a fresh one")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job's children would ignore Ctrl-C
    options, endings = parser.parse_args(), Counter()
    for seed in range(options.first_seed, options.first_seed + options.faults):
        arena = options.arenas[seed % len(options.arenas)]
        try:
            fault, ending = trial(seed, arena)
        except (AssertionError, subprocess.TimeoutExpired, bandshare.BandshareError) as error:
            fault, ending = "?", f"FAILED: {error}"
        endings[ending.partition(":")[0]] += 1
        print(f"{seed:4} {arena:9}{fault:50}{ending}", flush=True)
    print(dict(endings))
    lawful = not options.laws or laws_hold(options.laws, options.laws_seed)
    sys.exit(bool(endings["FAILED"]) or not lawful)


if __name__ == "__main__":
    main()
