"""An outside identity service: its keys, its tokens, and its JWKS on loopback."""

import asyncio
import json
import time
from contextlib import asynccontextmanager

import jwt
from aiohttp import web
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from cardhall_local.ports import HOST

NAME = "https://id.example/"
AUDIENCE = "cards"


class Signer:
    def __init__(self, key_id="one", key=None, algorithm="ES256"):
        self.key_id, self.algorithm = key_id, algorithm
        self.key = key or ec.generate_private_key(ec.SECP256R1())

    @property
    def pem(self):
        return self.key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)

    @property
    def jwk(self):
        described = jwt.get_algorithm_by_name(self.algorithm).to_jwk(self.key.public_key())
        return json.loads(described) | {"kid": self.key_id, "alg": self.algorithm}

    def token(self, sub="auth0|123", **changes):
        """A claim given as None is left out."""
        usual = {"iss": NAME, "aud": AUDIENCE, "sub": sub, "exp": int(time.time()) + 3_600}
        claims = {name: value for name, value in (usual | changes).items() if value is not None}
        return jwt.encode(claims, self.key, self.algorithm, headers={"kid": self.key_id})


class Jwks:
    """Publishes `keys`, unless `fault` is a handler to answer in its place."""

    def __init__(self, *signers):
        self.keys = [signer.jwk for signer in signers]
        self.fault = None
        self.fetches = 0

    @asynccontextmanager
    async def serving(self, tls=None):
        runner = web.ServerRunner(web.Server(self._answer, handler_cancellation=True))
        await runner.setup()
        try:
            await web.TCPSite(runner, HOST, 0, ssl_context=tls).start()
            self.url = f"{'https' if tls else 'http'}://{HOST}:{runner.addresses[0][1]}/jwks"
            yield self
        finally:
            await runner.cleanup()

    async def until_fetched(self, times):
        wanted = self.fetches + times
        async with asyncio.timeout(60):
            while self.fetches < wanted:
                await asyncio.sleep(0.005)

    async def _answer(self, request):
        self.fetches += 1
        return await self.fault() if self.fault else web.json_response({"keys": self.keys})
