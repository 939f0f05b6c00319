"""Bearer tokens: who is calling, in which role, and until when."""

import hashlib
import re
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import lru_cache
from typing import Any, Self

import grpc
import jwt

from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.blocks import Bearer, Blocks, key_of
from cardhall_runtime.auth.issuer import Issuer, issuer_of
from cardhall_runtime.auth.keys import KeyList
from cardhall_runtime.auth.needs import NEEDS
from cardhall_runtime.auth.service_keys import STAFF
from cardhall_runtime.auth.token_keys import TokenKeys
from cardhall_runtime.clock import now_ms
from cardhall_runtime.refusals import invalid
from cardhall_runtime.settings import OWN_ISSUER, Settings

ISSUER = AUDIENCE = OWN_ISSUER
MAX_TOKEN_CHARACTERS = 4_096
MAX_CACHED_TOKENS = 65_536
GUEST_PREFIX = "guest-"
"""Begins the id of every guest, and of nobody whom an outside issuer names."""
GUEST_GIFT_ID = "guest"
"""The `request_id` of the grant that a new guest gets."""

_PLAYER_ID = re.compile(r"[!-~]{1,64}")
_SERVICE_TOKEN_TTL_S = 3_600
_DIGEST_PREFIX = "sub-"
_DIGEST_DIGITS = 40
_CLOCK_SKEW_S = 60
_LATEST_EXPIRY_MS = 253_402_300_799_000  # The last second that a Timestamp holds.


class Role(StrEnum):
    PLAYER = "player"
    REVIEWER = "reviewer"
    OPERATOR = "operator"
    SERVICE = "service"


@dataclass(frozen=True, slots=True)
class Caller:
    """Whom a checked token names. `token` is that token, for a call relayed on their behalf."""

    player_id: str
    role: Role
    expires_at_ms: int
    token: str = field(default="", repr=False, compare=False)
    issued_at_ms: int = field(default=0, compare=False)
    """For a token that was renewed, when the first of its line was. 0 if it does not say."""
    block_key: int = field(default=0, repr=False, compare=False)
    only_calls: frozenset[str] | None = field(default=None, repr=False, compare=False)
    """For one of the hall's own services, the calls that it needs."""


def require_role(caller: Caller, roles: Container[Role], rpc: str) -> None:
    if caller.role not in roles:
        sentence = f"The {caller.role} role may not call {rpc}."
    elif caller.only_calls is not None and rpc not in caller.only_calls:
        sentence = f"The {caller.player_id} service may not call {rpc}."
    else:
        return
    raise HallError(grpc.StatusCode.PERMISSION_DENIED, "ROLE_NOT_ALLOWED", sentence)


def is_player_id(text: str) -> bool:
    return bool(_PLAYER_ID.fullmatch(text))


def require_player_id(text: str) -> str:
    """Return the text if it can be a player's id, which is the same rule everywhere."""
    if not is_player_id(text):
        raise invalid(
            "INVALID_PLAYER_ID",
            "A player's id is 1 to 64 printable ASCII characters, without spaces.",
        )
    return text


class Tokens:
    """Mints and checks JSON Web Tokens with a hall's keys, and checks an outside issuer's.

    Given the hall's token keys themselves, it signs as staff do: for anyone, in any role.
    """

    def __init__(
        self,
        keys: KeyList | TokenKeys,
        clock: Callable[[], int] = now_ms,
        issuer: Issuer | None = None,
    ) -> None:
        self._keys = TokenKeys.of_staff(keys) if isinstance(keys, KeyList) else keys
        self.checks_shared = self._keys.checks_shared
        self._issuer = issuer
        self.clock = clock
        self.blocks = Blocks()
        # Only successes are remembered, so strangers cannot fill the cache.
        self._read_once = lru_cache(MAX_CACHED_TOKENS)(self.read)

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """A service's. `serve` keeps `run` running, and whoever does not use that must."""
        return cls(TokenKeys.of_service(settings), issuer=issuer_of(settings))

    @property
    def is_ready(self) -> bool:
        return self._issuer is None or self._issuer.keys.is_ready

    async def run(self) -> None:
        """Keep the issuer's keys up to date."""
        if self._issuer:
            await self._issuer.keys.run(on_withdrawal=self._read_once.cache_clear)

    def mint(self, subject: str, role: Role, ttl_s: float, renewing: Caller | None = None) -> str:
        """A renewed token keeps the time of the first, so that no revocation is outrun."""
        now_s = self.clock() / 1000
        claims = {
            "iss": ISSUER,
            "aud": AUDIENCE,
            "sub": require_player_id(subject),
            "role": Role(role).value,
            "iat": int(now_s),
            "auth_time": renewing.issued_at_ms / 1000 if renewing else now_s,
            "exp": int(now_s + ttl_s),
        }
        kid, key, algorithm, _ = self._keys.signing
        return jwt.encode(claims, key, algorithm, headers={"kid": kid})

    def verify(self, token: str, *, remember: bool = True) -> Caller:
        """Name the caller, or refuse with TOKEN_MISSING, TOKEN_INVALID, TOKEN_EXPIRED or a block.

        ISSUER_KEY_PENDING means that it cannot tell yet. A token that comes once for a whole
        connection is not worth the memory to `remember`.
        """
        token = token.strip()
        if not token:
            raise _unauthenticated(
                "TOKEN_MISSING", "Send a token, as the header 'authorization: Bearer TOKEN'."
            )
        caller = self._read_once(token) if remember else self.read(token)
        if refusal := self.refusal(caller, self.clock()):
            raise refusal
        return caller

    def refusal(self, bearer: Bearer, now: int) -> HallError | None:
        """Why a token that was once good no longer is."""
        if now >= bearer.expires_at_ms:
            return _unauthenticated("TOKEN_EXPIRED", "Your token has expired. Sign in again.")
        return self.blocks.refusal(bearer, now)

    def read(self, token: str) -> Caller:
        """Whom a genuine token names, even if it has expired or is blocked."""
        if len(token) > MAX_TOKEN_CHARACTERS:
            raise _invalid(f"it is longer than {MAX_TOKEN_CHARACTERS} characters")
        try:
            if self._issuer and _claims_to_be_from(self._issuer, token):
                return _outsider(token, self._issuer, self.clock())
            return self._own(token)
        except jwt.MissingRequiredClaimError as error:
            raise _invalid(f"it has no '{error.claim}' claim") from None
        except (jwt.InvalidAudienceError, jwt.InvalidIssuerError):
            raise _invalid("it has another issuer or audience") from None
        except (jwt.InvalidSignatureError, jwt.InvalidAlgorithmError, KeyError):
            raise _invalid("it was not signed with one of this hall's keys") from None
        except (jwt.PyJWTError, ValueError, TypeError, OverflowError, RecursionError):
            raise _invalid("it is malformed") from None

    def _own(self, token: str) -> Caller:
        _, key, algorithm, signer = self._keys.checking[_key_id_in(token.partition(".")[0])]
        claims = _claims(token, key, [algorithm], ISSUER, AUDIENCE, self.clock())
        player_id, role = claims["sub"], Role(claims.get("role", Role.PLAYER))
        if not _PLAYER_ID.fullmatch(player_id):
            raise _invalid("its subject is not 1 to 64 printable ASCII characters without spaces")
        caller = _caller(player_id, role, token, claims, claims.get("auth_time", claims.get("iat")))
        return caller if signer == STAFF else _vouched_for_by(signer, caller)


def _vouched_for_by(service: str, caller: Caller) -> Caller:
    """A service's key signs for that service, and the lobby's for guests too."""
    if caller.role is Role.SERVICE and caller.player_id == service:
        return replace(caller, only_calls=NEEDS[service])
    is_guest = caller.role is Role.PLAYER and caller.player_id.startswith(GUEST_PREFIX)
    if is_guest and service == "lobby":
        return caller
    raise _invalid(f"the {service} service's key may not sign it")


@lru_cache(maxsize=64)
def _key_id_in(header: str) -> Any:
    """All of one key's tokens begin alike, and reading that is a quarter of checking one."""
    return jwt.get_unverified_header(f"{header}..")["kid"]


def _claims_to_be_from(issuer: Issuer, token: str) -> bool:
    """A slash too many or too few is a slip in the settings, and must not read as a forgery."""
    claimed = jwt.decode(token, options={"verify_signature": False}).get("iss")
    if claimed != issuer.name and str(claimed).rstrip("/") == issuer.name.rstrip("/"):
        raise _invalid("its issuer differs from the hall's CARDHALL_ISSUER by a trailing slash")
    return bool(claimed == issuer.name)


def _outsider(token: str, issuer: Issuer, now: int) -> Caller:
    """Always a player: at many identity services, users can write claims of their own."""
    for key, algorithms in issuer.keys.find(jwt.get_unverified_header(token).get("kid", "")):
        try:
            claims = _claims(token, key, algorithms, issuer.name, issuer.audience, now)
        except (jwt.InvalidSignatureError, jwt.InvalidAlgorithmError):
            continue
        if not claims["sub"]:
            raise _invalid("its subject is empty")
        issued_s = claims.get("iat", claims.get("nbf"))
        return _caller(_player_id_of(claims["sub"]), Role.PLAYER, token, claims, issued_s)
    raise _invalid("it was not signed with one of its issuer's keys")


def _player_id_of(subject: str) -> str:
    """The subject itself, or its digest where it cannot be an id or could be another player's."""
    if _PLAYER_ID.fullmatch(subject) and not subject.startswith((GUEST_PREFIX, _DIGEST_PREFIX)):
        return subject
    digest = hashlib.sha256(subject.encode(errors="surrogatepass")).hexdigest()
    return _DIGEST_PREFIX + digest[:_DIGEST_DIGITS]


def _claims(
    token: str, key: Any, algorithms: Sequence[str], issuer: str, audience: str, now: int
) -> dict[str, Any]:
    """The key decides the algorithms. A token's own header is never trusted with that."""
    claims = jwt.decode(
        token,
        key,
        algorithms=algorithms,
        issuer=issuer,
        # PyJWT would go by the wall clock. `verify` checks expiry on every use.
        options={
            "require": ["exp", "sub", "iss"],
            "verify_aud": False,
            "verify_exp": False,
            "verify_iat": False,
            "verify_nbf": False,
        },
    )
    # Cognito's access tokens have no audience, and name the app that they were given to.
    named = claims.get("aud", claims.get("client_id"))
    if named is None:
        raise jwt.MissingRequiredClaimError("aud")
    if audience not in (named if isinstance(named, list) else [named]):
        raise jwt.InvalidAudienceError
    # The issuer's clock may be a little ahead of ours.
    if int(claims.get("nbf", 0)) > now / 1000 + _CLOCK_SKEW_S:
        raise _invalid("its time has not yet come")
    return claims


def _caller(
    player_id: str, role: Role, token: str, claims: dict[str, Any], issued_s: Any
) -> Caller:
    expires_at_ms, issued_at_ms = _in_ms(float(claims["exp"])), round(float(issued_s or 0) * 1000)
    return Caller(player_id, role, expires_at_ms, token, issued_at_ms, key_of(role, player_id))


@lru_cache(maxsize=64)
def _in_ms(expiry_s: float) -> int:
    """The watches whose tokens expire in the same second keep one number between them."""
    return min(int(expiry_s * 1000), _LATEST_EXPIRY_MS)


class ServiceToken:
    """A service's own token. Call it for each request: it is renewed half-way to its expiry."""

    def __init__(self, tokens: Tokens, service: str) -> None:
        self._tokens = tokens
        self._service = service
        self._token = ""
        self._renew_at_ms = 0

    def __call__(self) -> str:
        now = self._tokens.clock()
        if now >= self._renew_at_ms:
            self._token = self._tokens.mint(self._service, Role.SERVICE, _SERVICE_TOKEN_TTL_S)
            self._renew_at_ms = now + _SERVICE_TOKEN_TTL_S * 1000 // 2
        return self._token


def _invalid(cause: str) -> HallError:
    return _unauthenticated("TOKEN_INVALID", f"Your token is not valid: {cause}.")


def _unauthenticated(reason: str, message: str) -> HallError:
    return HallError(grpc.StatusCode.UNAUTHENTICATED, reason, message)
