"""How to reach a hall, local or remote."""

from collections.abc import Mapping

from cardhall_rpc.channels import read_authorities
from cardhall_runtime.auth.keys import KeyList
from cardhall_runtime.auth.tokens import Role, Tokens
from cardhall_tooling.errors import CommandError
from cardhall_tooling.services import address_variable

TOKEN_TTL_S = 24 * 60 * 60


class Hall:
    """A hall's addresses and keys. `env` holds the CARDHALL_* variables that name them."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self.env = dict(env)

    @property
    def lobby(self) -> str:
        return self.address("lobby")

    @property
    def table(self) -> str:
        return self.address("table")

    @property
    def scoring(self) -> str:
        return self.address("scoring")

    @property
    def gateway(self) -> str:
        return self.address("gateway")

    @property
    def authorities(self) -> bytes | None:
        """What `open_channel` trusts. None where the hall has no TLS."""
        ca_file = self.env.get("CARDHALL_TLS_CA_FILE")
        try:
            return read_authorities(ca_file) if ca_file else None
        except ValueError as error:
            raise CommandError(f"CARDHALL_TLS_CA_FILE: {error}.") from None

    @property
    def ca_file(self) -> str:
        """The same, as a `Client` takes it."""
        return self.env["CARDHALL_TLS_CA_FILE"] if self.authorities else ""

    def address(self, service: str) -> str:
        return self._setting(address_variable(service), f"to reach the {service} service")

    def token(self, player: str, role: Role | str = Role.PLAYER) -> str:
        """The token to call with: CARDHALL_TOKEN where the user gave one, else a new one."""
        return self.env.get("CARDHALL_TOKEN") or self.mint(player, role)

    def mint(self, player: str, role: Role | str = Role.PLAYER, ttl_s: int = TOKEN_TTL_S) -> str:
        """A new token, which takes the hall's keys."""
        return Tokens(self.token_keys("to sign a token")).mint(player, Role(role), ttl_s)

    def token_keys(self, purpose: str) -> KeyList:
        try:
            return KeyList.parse(self._setting("CARDHALL_TOKEN_KEYS", purpose))
        except ValueError as error:
            raise CommandError(f"CARDHALL_TOKEN_KEYS: {error}.") from None

    def _setting(self, name: str, purpose: str) -> str:
        if name not in self.env:
            raise CommandError(
                f"{name} is needed {purpose}. Set it, or name a local hall with --data."
            )
        return self.env[name]
