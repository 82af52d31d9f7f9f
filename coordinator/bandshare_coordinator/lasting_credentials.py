"""Credentials and access rules that a lab installs once, and that serve one run after another.

A seat's credentials belong to its name, and are never changed or taken back. The rules change only when asked to.
"""

import secrets
from contextlib import suppress
from pathlib import Path

from bandshare_coordinator.access import Access, Rights, rights_of_roles
from bandshare_coordinator.credentials import SERVICES, CredentialPlan, access_of, holds_lasting, new_credentials
from bandshare_experiment.experiment import Experiment
from bandshare_protocol.errors import InputError
from bandshare_protocol.wire.topics import Topics


def installed_plan(root: Path) -> CredentialPlan | None:
    """The lasting credentials in `root`, if it holds any."""
    if not holds_lasting(root):
        return None
    with suppress(InputError):
        if (plan := CredentialPlan.read(root)).access:
            return plan
    raise InputError(
        f"{root} holds lasting credentials, but not the coordinator's plan for them. Prepare on the machine that "
        "has it, or give --credentials another folder."
    )


def next_plan(experiment: Experiment, installed: CredentialPlan, new_rules: bool) -> CredentialPlan:
    """The installed credentials, for another run."""
    assert installed.access
    run = installed.roles["coordinator"].run
    seats = dict(installed.seats)
    roles = {role: installed.roles[role] for role in SERVICES}
    for user in range(experiment.users):
        name = experiment.graph.name(user)
        if name not in seats:
            seats[name] = new_credentials(run, f"{user}-{secrets.token_hex(3)}", lasting=True)
        roles[str(user)] = seats[name]
    plan = CredentialPlan(folder=installed.folder, roles=roles, seats=seats, access=installed.access)
    differences = _differences(experiment, plan, installed.access)
    if differences and not new_rules:
        more = f", and {len(differences) - 3:,} more" if len(differences) > 3 else ""
        raise InputError(
            f"{experiment.source} needs other access rules than those installed: {'; '.join(differences[:3])}{more}. "
            "Nothing was changed. Add --new-rules and install them in the broker, or give --credentials another folder."
        )
    if differences:
        # A broker that still has the old rules then refuses the coordinator, and no run can start under them.
        plan.roles["coordinator"] = new_credentials(run, "coordinator", lasting=True)
        plan.access = access_of(experiment, plan)
    return plan


def what_to_install(experiment: Experiment, before: CredentialPlan | None, after: CredentialPlan, root: Path) -> str:
    files = f"the files mosquitto.acl and mosquitto.passwords from {root / 'broker'}"
    if before is None:
        return f"They last. Give each device its folder from {root / 'seats'}, and your own Mosquitto {files}."
    if before.access == after.access:
        advice = "The lasting credentials and access rules were reused."
    else:
        advice = f"The access rules are new. Restart `bandshare broker`, or give your own Mosquitto {files}."
    if new := [name for name in after.seats if name not in before.seats]:
        named = new if len(new) <= 10 else [*new[:10], "…"]
        advice += f" Give the new seats their folders: {', '.join(named)}."
    if before.epoch or after.epoch:
        advice += " A free-running agent plays what its seat's folder holds: copy those again, and restart the agents."
    elif any(rule.bundle for rule in experiment.rules):
        advice += " If any of a rule's files is new or was edited, copy the seats' folders again."
    return advice


def _differences(experiment: Experiment, plan: CredentialPlan, installed: Access) -> list[str]:
    """Rights that go too far count too, or the summary would claim an isolation that did not hold."""
    topics = Topics(plan.roles["coordinator"].run)
    found = []
    for role, needed in rights_of_roles(experiment, topics).items():
        who = f"seat {experiment.graph.name(int(role))}" if role.isdecimal() else f"the {role}"
        granted = installed.rights.get(plan.roles[role].login.username)
        if granted is None:
            found.append(f"{who} has none")
        elif difference := _first_difference(needed, granted):
            found.append(f"{who} {difference.replace(f'{topics.root}/', '')}")
    return found


def _first_difference(needed: Rights, granted: Rights) -> str | None:
    for verb, wanted, held in (("publish", needed.write, granted.write), ("read", needed.read, granted.read)):
        if lacking := set(wanted) - set(held):
            return f"needs to {verb} {min(lacking)}"
        if surplus := set(held) - set(wanted):
            return f"must not {verb} {min(surplus)}"
    return None
