"""The CARDHALL_* variables that services share. Each service subclasses what it needs."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, SettingsConfigDict

from cardhall_log import split_urls
from cardhall_rpc.channels import read_authorities
from cardhall_runtime.auth.keys import KeyList
from cardhall_runtime.auth.public_keys import read_public_keys
from cardhall_runtime.auth.service_keys import ServiceKeys
from cardhall_runtime.errors import StartupError

__all__ = [
    "OWN_ISSUER",
    "Address",
    "DatabaseSettings",
    "DatabaseUrl",
    "KeyList",
    "NatsSettings",
    "Settings",
    "SettingsError",
    "load",
]

OWN_ISSUER = "cardhall"
"""The issuer and audience of the tokens that a hall signs itself."""

_PREFIX = "CARDHALL_"
_USUAL_EMOTES = ("hello", "good_luck", "well_played", "thanks", "oops", "wow", "hmm", "good_game")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_ADDRESS = re.compile(r"(\[[0-9A-Fa-f:.]+\]|[A-Za-z0-9._-]{1,253}):(?P<port>[0-9]{1,5})")
_DATABASE_URL = re.compile(
    r"(sqlite(\+aiosqlite)?:///|postgres(ql)?(\+asyncpg)?://).+", re.IGNORECASE
)

_Settings = TypeVar("_Settings", bound=BaseSettings)


class SettingsError(StartupError):
    """Variables are missing or wrong. The message names each, and never quotes a value."""


def _address(text: str) -> str:
    match = _ADDRESS.fullmatch(text)
    if not match or int(match["port"]) > 65_535:
        raise ValueError("must be host:port, like 127.0.0.1:7400 or [::]:7400")
    return text


def _database_url(text: str) -> str:
    if not _DATABASE_URL.fullmatch(text):
        raise ValueError("must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE")
    return text


def _jwks_url(text: str) -> str:
    with suppress(ValueError):
        url = urlsplit(text)
        is_safe = url.scheme == "https" or (url.scheme == "http" and url.hostname in _LOOPBACK)
        if is_safe and url.hostname and url.port != 0:
            return text
    raise ValueError("must be an https:// URL, or http:// to this machine's loopback")


def _emote_names(text: object) -> object:
    if not isinstance(text, str):
        return text
    names = tuple(dict.fromkeys(text.lower().replace(",", " ").split()))
    if len(names) > 32 or not all(re.fullmatch(r"[a-z][a-z0-9_]{0,23}", x) for x in names):
        raise ValueError(
            "must be none, or up to 32 names between commas. Each begins with a letter, and has "
            "up to 24 letters, digits and underscores"
        )
    return () if names == ("none",) else names


def _checked_by(read: Callable[[Any], object]) -> AfterValidator:
    def check(value: object) -> object:
        read(value)
        return value

    return AfterValidator(check)


_CaFile = Annotated[Path, _checked_by(read_authorities)]
Address = Annotated[str, AfterValidator(_address)]
DatabaseUrl = Annotated[str, AfterValidator(_database_url), Field(repr=False)]
_LogLevel = Annotated[
    Literal["DEBUG", "INFO", "WARNING", "ERROR"],
    BeforeValidator(lambda level: str(level).strip().upper()),
]


class Settings(BaseSettings):
    """What every service needs."""

    model_config = SettingsConfigDict(
        env_prefix=_PREFIX,
        env_ignore_empty=True,
        # Each field's own type reads its text; nothing is taken for JSON.
        enable_decoding=False,
        str_strip_whitespace=True,
        hide_input_in_errors=True,
        frozen=True,
    )

    listen: Address = "127.0.0.1:0"
    """Where to accept calls. Port 0 picks a free one."""
    advertise: Address | None = None
    """Where other servers reach this one, if that is not where it listens."""
    metrics_listen: Address | None = None
    """Where to serve /metrics, /livez and /readyz over HTTP, if anywhere."""
    token_keys: KeyList | None = None
    """The hall's own, which sign any token. Beside `service_keys` they only check HS256 tokens."""
    service_keys: ServiceKeys | None = None
    """They check any token, and sign this service's own."""
    lobby_address: Address = "127.0.0.1:7400"
    table_address: Address = "127.0.0.1:7401"
    scoring_address: Address = "127.0.0.1:7402"
    emotes: Annotated[tuple[str, ...], BeforeValidator(_emote_names)] = _USUAL_EMOTES
    """The lobby lists these, and table servers take them."""
    log_level: _LogLevel = "INFO"
    tls_cert_file: Path | None = None
    """The certificate, and then its chain, with which to serve gRPC."""
    tls_key_file: Path | None = None
    tls_ca_file: _CaFile | None = None
    """If set, other services are dialled with TLS, and must be certified by one of these."""
    issuer: str | None = None
    """The `iss` of an outside identity service, whose tokens name players."""
    issuer_audience: str | None = None
    issuer_jwks_url: Annotated[str, AfterValidator(_jwks_url)] | None = Field(
        default=None, repr=False
    )
    issuer_key_file: Annotated[Path, _checked_by(read_public_keys)] | None = None

    @cached_property
    def authorities(self) -> bytes | None:
        """What `open_channel` trusts."""
        return read_authorities(self.tls_ca_file) if self.tls_ca_file else None

    @field_validator("service_keys")
    @classmethod
    def _agree_with_token_keys(
        cls, own: ServiceKeys | None, others: ValidationInfo
    ) -> ServiceKeys | None:
        if "token_keys" not in others.data:
            return own  # They are wrong, and that is reported.
        root: KeyList | None = others.data["token_keys"]
        if not own and not root:
            raise ValueError("must be set, or else CARDHALL_TOKEN_KEYS")
        if own and root:
            derived = ServiceKeys.derive(root, own.signer).secrets
            if any(derived.get(name, secret) != secret for name, secret in own.secrets.items()):
                raise ValueError("come from other keys than CARDHALL_TOKEN_KEYS, with the same id")
        return own

    @model_validator(mode="after")
    def _issuer_is_whole(self) -> Self:
        sources = bool(self.issuer_jwks_url) + bool(self.issuer_key_file)
        if (bool(self.issuer), bool(self.issuer_audience), sources) not in ((0, 0, 0), (1, 1, 1)):
            raise ValueError(
                "An outside issuer needs CARDHALL_ISSUER, CARDHALL_ISSUER_AUDIENCE, and exactly "
                "one of CARDHALL_ISSUER_JWKS_URL and CARDHALL_ISSUER_KEY_FILE."
            )
        if self.issuer == OWN_ISSUER:
            raise ValueError(
                f"CARDHALL_ISSUER: {OWN_ISSUER} is the issuer of the hall's own tokens."
            )
        return self


class NatsSettings(Settings):
    """For a service that uses the log in JetStream."""

    nats_url: Annotated[str, _checked_by(split_urls)] = Field(
        default="nats://127.0.0.1:4222", repr=False
    )
    nats_token: str | None = Field(default=None, repr=False)
    nats_user: str | None = None
    nats_password: str | None = Field(default=None, repr=False)
    nats_ca_file: _CaFile | None = None
    """If set, NATS is dialled with TLS, and must be certified by one of these."""
    log_replicas: int = Field(default=1, ge=1, le=5)
    log_streams: int = Field(default=4, ge=1, le=64)
    log_namespace: str = Field(default="cardhall", pattern=r"^[a-z][a-z0-9]{0,31}$")
    """Begins the name of every stream, subject and bucket, so that halls can share a NATS."""

    @model_validator(mode="after")
    def _one_nats_login(self) -> Self:
        if bool(self.nats_user) != bool(self.nats_password):
            raise ValueError("Set both CARDHALL_NATS_USER and CARDHALL_NATS_PASSWORD, or neither.")
        if self.nats_user and self.nats_token:
            raise ValueError("Set CARDHALL_NATS_TOKEN or CARDHALL_NATS_USER, not both.")
        return self


class DatabaseSettings(Settings):
    """For a service that keeps SQL tables."""

    database_url: DatabaseUrl = "sqlite:///cardhall.db"
    migrate: bool = True
    """Whether to migrate the database at start-up, or wait for `cardhall admin migrate`."""


def load(cls: type[_Settings]) -> _Settings:
    """Read a service's settings from the environment."""
    try:
        return cls()
    except ValidationError as error:
        # The original error is left out of the traceback because it holds the values.
        raise SettingsError("\n".join(map(_complaint, error.errors()))) from None


def _complaint(problem: ErrorDetails) -> str:
    cause = problem["msg"].removeprefix("Value error, ")
    if not problem["loc"]:
        return cause
    variable = f"{_PREFIX}{problem['loc'][0]}".upper()
    return f"{variable} is not set." if problem["type"] == "missing" else f"{variable}: {cause}."
