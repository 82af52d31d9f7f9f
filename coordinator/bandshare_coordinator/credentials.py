"""Writes the access rules, and a private folder of credentials for each role."""

import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from pydantic import Field, ValidationError

from bandshare_coordinator.access import ACCESS, CLIENT, Access, Rights, hash_password, rights_of_roles
from bandshare_coordinator.seat_terms import free_seats
from bandshare_experiment.experiment import Experiment
from bandshare_protocol import credentials as private
from bandshare_protocol.credentials import Credentials, seat_folder, set_seats_apart
from bandshare_protocol.errors import InputError
from bandshare_protocol.wire.messages import Login, Message
from bandshare_protocol.wire.topics import CHANNEL, Topics, new_run_id

PLAN = "plan.json"
SERVICES = ("broker", "coordinator", CHANNEL, "agent")
"""The roles beside the seats. "agent" is one that has no seat yet."""
ROLE_FOLDERS = (*SERVICES, "seats")
MAX_AGENTS = 20_000
MAX_PEER_SUBSCRIPTIONS = 500_000
PACKET_LIMIT = 4 << 20
"""For the brokers that bandshare starts. A foreign agent gets even the longest seat in one piece."""
_OWN_NAMES = (ACCESS, PLAN, "mosquitto.acl", "mosquitto.passwords", private.FILE, private.RULES, private.STATE)


class CredentialPlan(Message):
    """The coordinator's private file: where the run's folder is, and everyone's credentials by role."""

    folder: str
    roles: dict[str, Credentials]
    seats: dict[str, Credentials] = Field(default_factory=dict)
    """With lasting credentials, every seat that was ever given out, by name."""
    access: Access | None = None
    """With lasting credentials, the rules that the lab's broker was given."""
    epoch: str = ""
    """Only of a free-running run, which it tells from earlier ones with the same credentials."""

    @classmethod
    def read(cls, root: Path) -> "CredentialPlan":
        path = root / "coordinator" / PLAN
        try:
            return cls.model_validate_json(path.read_bytes())
        except (OSError, ValidationError):
            raise InputError(f"{path} is missing or damaged. Run `bandshare prepare` first.") from None


def check_fits_a_broker(experiment: Experiment) -> None:
    for count, limit, what in (
        (experiment.users, MAX_AGENTS, "agents"),
        (experiment.peer_subscriptions, MAX_PEER_SUBSCRIPTIONS, "subscriptions to neighbours"),
    ):
        if count > limit:
            raise InputError(
                f"{experiment.source}: {count:,} {what} are over the limit of {limit:,} for one broker. "
                "Use fewer users, or --on memory, which gives the same result."
            )


def new_plan(experiment: Experiment, folder: Path, lasting: bool = False) -> CredentialPlan:
    run = new_run_id()
    roles = {role: new_credentials(run, role, lasting) for role in (*SERVICES, *map(str, range(experiment.users)))}
    plan = CredentialPlan(folder=str(folder.resolve()), roles=roles)
    if lasting:
        plan.seats = {experiment.graph.name(user): roles[str(user)] for user in range(experiment.users)}
        plan.access = access_of(experiment, plan)
    return plan


def new_credentials(run: str, role: str, lasting: bool) -> Credentials:
    login = Login(username=f"{run}-{role}", password=secrets.token_hex(16))
    return Credentials(run=run, login=login, token=secrets.token_hex(16), lasting=lasting)


def access_of(experiment: Experiment, plan: CredentialPlan) -> Access:
    topics = Topics(plan.roles["coordinator"].run)
    logins = {role: credentials.login for role, credentials in plan.roles.items()}
    return Access(
        rights={logins[role].username: granted for role, granted in rights_of_roles(experiment, topics).items()},
        patterns=Rights(read=[topics.answer(CLIENT)], write=[topics.join(CLIENT)]),
        hashes={login.username: hash_password(login.password) for login in logins.values()},
        largest_packet=PACKET_LIMIT,
    )


def holds_lasting(root: Path) -> bool:
    """Whether any role's credentials in `root` are lasting ones, as on a device that has only its own seat."""
    with suppress(InputError):
        if CredentialPlan.read(root).access:
            return True
    for path in (*root.glob(f"*/{private.FILE}"), *root.glob(f"seats/*/{private.FILE}")):
        with suppress(InputError):
            if Credentials.read(path.parent).lasting:
                return True
    return False


def write_credentials(experiment: Experiment, plan: CredentialPlan, root: Path) -> None:
    """Replaces an earlier run's credentials in `root`, and adds to lasting ones. A role's folder may be a mount."""
    try:
        installed = CredentialPlan.read(root) if holds_lasting(root) else None
        if installed is None:
            for name in ROLE_FOLDERS:
                _empty_private_folder(root / name)
        elif installed.roles["broker"] != plan.roles["broker"]:
            raise InputError(f"{root} holds lasting credentials. Give --credentials another folder.")
        access = plan.access or access_of(experiment, plan)
        for name, content in _broker_files(access).items():
            if not (installed and installed.access == access and (root / "broker" / name).exists()):
                _write(root / "broker" / name, content)
        _write(root / "coordinator" / PLAN, plan.encode())
        _write_roles(experiment, plan, root)
    except OSError as error:
        raise InputError(f"{error.filename or root} cannot be written: {error.strerror}. Use another folder.") from None


def _broker_files(access: Access) -> dict[str, bytes]:
    return {
        ACCESS: access.encode(),
        "mosquitto.acl": access.mosquitto_rules().encode(),
        "mosquitto.passwords": access.mosquitto_passwords().encode(),
    }


def _write_roles(experiment: Experiment, plan: CredentialPlan, root: Path) -> None:
    bundles = [rule.bundle for rule in experiment.rules]
    copies = dict[str, Path]()
    set_seats_apart(root, map(experiment.graph.name, range(experiment.users)))
    for role, credentials in _with_free_seats(experiment, plan).items():
        folder = root / role
        given = bundles if role == "agent" else []
        if role == CHANNEL:
            given = list(experiment.world_bundles)
        if role.isdecimal():
            folder = seat_folder(root, experiment.graph.name(int(role)))
            given = [bundles[int(experiment.group_of[int(role)])]]
        folder.mkdir(0o700, parents=True, exist_ok=True)
        for fingerprint, bundle in {bundle.fingerprint: bundle for bundle in given if bundle}.items():
            copy = folder / private.RULES / fingerprint
            bundle.write(copy, copies.get(fingerprint))
            copies[fingerprint] = copy
        if credentials.lasting:
            (folder / private.STATE).unlink(missing_ok=True)
            _write(folder / private.USERNAME, f"{credentials.login.username}\n".encode())
        _write(folder / private.FILE, credentials.encode())


def _with_free_seats(experiment: Experiment, plan: CredentialPlan) -> dict[str, Credentials]:
    """By role. A free-running agent finds its seat in its credentials."""
    roles = dict(plan.roles)
    if experiment.world.free_running:
        roles[CHANNEL] = roles[CHANNEL].model_copy(update={"is_idle": True})
        logins = [roles[str(user)].login for user in range(experiment.users)]
        for user, seat in enumerate(free_seats(experiment, logins, plan.epoch)):
            roles[str(user)] = roles[str(user)].model_copy(update={"seat": seat})
    return roles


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
    path.parent.mkdir(0o700, exist_ok=True)
    draft = path.with_suffix(".draft")
    draft.touch(0o600)
    draft.write_bytes(content)
    draft.replace(path)
