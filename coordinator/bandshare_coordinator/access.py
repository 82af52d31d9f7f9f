"""Who may publish and read what. Both brokers enforce these same rules."""

import base64
import hashlib
import hmac
import secrets
from pathlib import Path
from typing import TYPE_CHECKING

from bandshare_protocol.wire.messages import Message
from bandshare_protocol.wire.topics import CHANNEL, Topics

if TYPE_CHECKING:
    from bandshare_experiment.experiment import Experiment

ACCESS = "access.json"
CLIENT = "%c"
"""In a pattern, Mosquitto's word for the client's id."""
HASH_ITERATIONS = 101
"""Mosquitto's default. The passwords are 128 random bits, so a slow hash would add nothing."""


class Rights(Message):
    read: list[str]
    write: list[str]


class Access(Message):
    rights: dict[str, Rights]
    """By username."""
    patterns: Rights
    """For every login, with CLIENT in place of its client id."""
    hashes: dict[str, str]
    largest_packet: int

    @classmethod
    def read(cls, folder: Path) -> "Access":
        return cls.model_validate_json((folder / ACCESS).read_bytes())

    def admits(self, username: str | None, password: str | None) -> bool:
        if username not in self.hashes or username is None or password is None:
            return False
        salt = base64.b64decode(self.hashes[username].split("$")[3])
        return hmac.compare_digest(hash_password(password, salt), self.hashes[username])

    def mosquitto_passwords(self) -> str:
        return "".join(f"{username}:{hashed}\n" for username, hashed in self.hashes.items())

    def mosquitto_rules(self) -> str:
        def lines(word: str, rights: Rights) -> list[str]:
            return [f"{word} {verb} {topic}" for verb in ("write", "read") for topic in getattr(rights, verb)]

        rules = lines("pattern", self.patterns)
        for username, rights in self.rights.items():
            rules += ["", f"user {username}", *lines("topic", rights)]
        return "\n".join(rules) + "\n"


def hash_password(password: str, salt: bytes | None = None) -> str:
    """In the format of mosquitto_passwd."""
    salt = salt or secrets.token_bytes(12)
    key = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, HASH_ITERATIONS)
    return f"$7${HASH_ITERATIONS}${base64.b64encode(salt).decode()}${base64.b64encode(key).decode()}"


def rights_of_roles(experiment: "Experiment", topics: Topics) -> dict[str, Rights]:
    """By role: "broker", "coordinator", "channel", "agent" (before it has a seat), and each user's number.

    Mosquitto tries a login's rules in order, so those of the hot path come first.
    """
    rights = {
        "broker": Rights(read=[topics.beat], write=[]),
        "agent": Rights(read=[topics.beat], write=[]),
        "coordinator": Rights(
            read=[topics.batch, topics.status("+"), topics.join("+"), topics.beat],
            write=[topics.written, topics.beat, topics.answer("+")],
        ),
        CHANNEL: Rights(
            read=[topics.transmission("+"), topics.written, topics.beat],
            write=[topics.outcome("+"), topics.batch, topics.go("+"), topics.status(CHANNEL)],
        ),
    }
    for user, talks in enumerate(experiment.roster.talks.tolist()):
        neighbours = [topics.announcement(other) for other in experiment.graph.neighbours(user)] if talks else []
        own = [topics.announcement(user)] if talks else []
        rights[str(user)] = Rights(
            read=[topics.outcome(user), *neighbours, topics.go(user), topics.beat],
            write=[topics.transmission(user), *own, topics.status(user)],
        )
    return rights
