"""The Secrets that deploy/k8s refers to, worked out from those that a namespace already has."""

import secrets
from collections.abc import Mapping
from typing import TypeAlias

from sqlalchemy import URL, make_url

from cardhall_runtime.auth.keys import KeyList
from cardhall_runtime.auth.service_keys import service_keys
from cardhall_runtime.database.engines import parse_url
from cardhall_runtime.database.roles import MAX_NAME_BYTES
from cardhall_tooling.errors import CommandError
from cardhall_tooling.services import SERVICE_NAMES

Secrets: TypeAlias = Mapping[str, Mapping[str, str]]
"""The values of each Secret, by its name and then by key."""

_SEAL, _STAFF, _DATABASE = "cardhall-seal-keys", "cardhall-staff", "cardhall-database"
_OWN = {service: f"cardhall-{service}" for service in SERVICE_NAMES}
# Every service of 0.1.0 held these. They go on working until they are deleted.
_SHARED_KEYS, _SHARED_TOKEN = "cardhall-token-keys", "cardhall-nats-token"
_SSL_MODES = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")

NAMES = (_SEAL, _STAFF, _DATABASE, *_OWN.values(), "cardhall-nats", _SHARED_KEYS, _SHARED_TOKEN)
"""Every Secret that is read."""


def complete(found: Secrets, database_url: str = "", database_ca: str = "") -> Secrets:
    """What the namespace should hold. No key or password in `found` is replaced.

    Keys come before what is derived from them, so a run that stops half-way can be repeated.
    """
    is_new = found.keys().isdisjoint([_STAFF, _SHARED_KEYS, *_OWN.values()])
    root = _keys(found, _STAFF if _STAFF in found or _SHARED_KEYS not in found else _SHARED_KEYS)
    seal = _keys(found, _SEAL)
    if not is_new and not (root and seal):
        raise CommandError(
            f"The namespace has a hall, but no keys in the Secret {_SEAL if root else _STAFF}. "
            "New keys would not fit what it has stored, so restore that Secret from your copy."
        )
    root, seal = root or KeyList.generate(), seal or KeyList.generate()

    database = found.get(_DATABASE, {})
    url, ca = database_url.strip() or database.get("url"), database_ca or database.get("ca.crt")
    if not (url and ca):
        raise CommandError("A new hall needs --database-url and --database-ca.")
    owner = _owner(url, "--database-url" if database_url else f"The url in {_DATABASE}")
    # With no mode, the driver ignores the authority and falls back to plain text. A URL that a
    # hall already runs on is not refused.
    mode = owner.query.get("sslmode", owner.query.get("ssl"))
    if database_url.strip() and mode not in _SSL_MODES:
        raise CommandError(
            "--database-url needs ?sslmode=verify-full to check PostgreSQL's certificate. "
            f"The weaker modes are {', '.join(_SSL_MODES[:-1])}."
        )

    own = {name: {"service-keys": service_keys(root, name)} for name in SERVICE_NAMES}
    for name in ("table", "scoring"):
        own[name]["nats-password"] = found.get(_OWN[name], {}).get("nats-password") or _password()
    for name in ("lobby", "scoring"):
        own[name]["database-url"] = _role_url(owner, name, found.get(_OWN[name], {}))
    return {
        _SEAL: {"keys": found.get(_SEAL, {}).get("keys") or seal.reveal()},
        _STAFF: {"keys": root.reveal()},
        _DATABASE: {"url": url, "ca.crt": ca},
        **{_OWN[name]: values for name, values in own.items()},
        "cardhall-nats": {"shared-token": found.get(_SHARED_TOKEN, {}).get("token", "")},
    }


def _keys(found: Secrets, name: str) -> KeyList | None:
    try:
        return KeyList.parse(found[name].get("keys", "")) if name in found else None
    except ValueError as error:
        raise CommandError(f"The Secret {name}: {error}.") from None


def _password() -> str:
    # NATS's configuration would take a bare 12e4... for a number.
    return f"p{secrets.token_hex(24)}"


def _owner(url: str, name: str) -> URL:
    parsed = parse_url(url, name)
    if parsed.get_backend_name() != "postgresql" or not parsed.database:
        raise CommandError(f"{name} must be postgresql://USER:PASSWORD@HOST/DATABASE.")
    return make_url(url.strip()).difference_update_query(["user", "password"])


def _role_url(owner: URL, service: str, held: Mapping[str, str]) -> str:
    """The owner's address with the service's login, which is named for the database.

    Roles belong to the whole server, and it may have other halls' databases.
    """
    if written := held.get("database-url"):
        login = parse_url(written, f"The database-url in {_OWN[service]}")
        user, password = login.username, login.password
        if not (user and password):
            raise CommandError(f"The database-url in {_OWN[service]} needs a user and a password.")
    else:
        user, password = f"{owner.database}_{service}", _password()
    if len(user.encode()) > MAX_NAME_BYTES:
        raise CommandError(f"The role {user} would be over PostgreSQL's {MAX_NAME_BYTES} bytes.")
    return owner.set(username=user, password=password).render_as_string(hide_password=False)
