"""Writes the access rules, and a private folder of credentials for each role."""

import secrets
import shutil
from pathlib import Path

from pydantic import ValidationError

from bandshare_agents.registry import fingerprint, split_file_rule
from bandshare_channel.orders import pack_medium
from bandshare_coordinator.access import ACCESS, access_for, rights_of_roles
from bandshare_coordinator.experiment import Experiment
from bandshare_protocol import credentials as private
from bandshare_protocol.credentials import Credentials, seat_folder
from bandshare_protocol.errors import InputError
from bandshare_protocol.messages import Login, Message
from bandshare_protocol.topics import CHANNEL, Topics, new_run_id

PLAN = "plan.json"
ROLE_FOLDERS = ("broker", "coordinator", CHANNEL, "agent", "seats")
MAX_AGENTS = 20_000
MAX_PEER_SUBSCRIPTIONS = 500_000
USUAL_PACKET_LIMIT = 4 << 20
_OWN_NAMES = (ACCESS, PLAN, "mosquitto.acl", "mosquitto.passwords", private.FILE, private.RULES, private.STATE)


class Plan(Message):
    """The coordinator's private file: where the run's folder is, and everyone's credentials by role."""

    folder: str
    roles: dict[str, Credentials]

    @classmethod
    def read(cls, root: Path) -> "Plan":
        path = root / "coordinator" / PLAN
        try:
            return cls.model_validate_json(path.read_bytes())
        except (OSError, ValidationError):
            raise InputError(f"{path} is missing or damaged. Run `bandshare prepare` first.") from None


def check_fits_a_broker(experiment: Experiment) -> None:
    subscriptions = int(experiment.graph.degrees[experiment.roster.talks].sum())
    for count, limit, what in (
        (experiment.users, MAX_AGENTS, "agents"),
        (subscriptions, MAX_PEER_SUBSCRIPTIONS, "subscriptions to neighbours"),
    ):
        if count > limit:
            raise InputError(
                f"{experiment.source}: {count:,} {what} are over the limit of {limit:,} for one broker. "
                "Use fewer users, or --on memory, which gives the same result."
            )


def new_plan(experiment: Experiment, folder: Path, lasting: bool = False) -> Plan:
    run = new_run_id()
    roles = {}
    for role in ("broker", "coordinator", CHANNEL, "agent", *map(str, range(experiment.users))):
        login = Login(username=f"{run}-{role}", password=secrets.token_hex(16))
        roles[role] = Credentials(run=run, login=login, token=secrets.token_hex(16), lasting=lasting)
    return Plan(folder=str(folder.resolve()), roles=roles)


def rule_file(experiment: Experiment, group: int) -> Path | None:
    parts = split_file_rule(experiment.scenario.groups[group].rule)
    return experiment.folder / parts[0] if parts else None


def write_credentials(experiment: Experiment, plan: Plan, root: Path) -> None:
    """Replaces what an earlier call left in `root`. Each role's folder may be a mount point."""
    topics = Topics(plan.roles["coordinator"].run)
    orders = len(pack_medium(experiment.graph, experiment.roster, experiment.replay))
    orders += len(experiment.world.model_dump_json()) + 6 * sum(map(len, experiment.graph.names or ()))
    logins = {role: credentials.login for role, credentials in plan.roles.items()}
    access = access_for(rights_of_roles(experiment, topics), logins, topics, USUAL_PACKET_LIMIT + orders)
    rule_files = [rule_file(experiment, group) for group in range(len(experiment.rules))]
    try:
        for name in ROLE_FOLDERS:
            _empty_private_folder(root / name)
        _write(root / "broker" / ACCESS, access.encode())
        _write(root / "broker" / "mosquitto.acl", access.mosquitto_rules().encode())
        _write(root / "broker" / "mosquitto.passwords", access.mosquitto_passwords().encode())
        _write(root / "coordinator" / PLAN, plan.encode())
        for role, credentials in plan.roles.items():
            folder, given = root / role, rule_files if role == "agent" else []
            if role.isdecimal():
                folder = seat_folder(root, experiment.graph.name(int(role)))
                folder.mkdir(0o700)
                given = [rule_files[int(experiment.group_of[int(role)])]]
            for path in filter(None, given):
                copy = folder / private.RULES / fingerprint(path) / path.name
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)
            _write(folder / private.FILE, credentials.encode())
    except OSError as error:
        raise InputError(f"{error.filename or root} cannot be written: {error.strerror}. Use another folder.") from None


def _empty_private_folder(folder: Path) -> None:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    entries = list(folder.iterdir())
    for entry in entries:
        if entry.name not in _OWN_NAMES and entry.suffix != ".draft" and not (entry / private.FILE).exists():
            raise InputError(f"{folder} holds files that are not credentials. Give --credentials another folder.")
    folder.chmod(0o700)
    for entry in entries:
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        else:
            entry.unlink()


def _write(path: Path, content: bytes) -> None:
    """In one step, since a role may already be waiting for the file."""
    draft = path.with_suffix(".draft")
    draft.touch(0o600)
    draft.write_bytes(content)
    draft.replace(path)
