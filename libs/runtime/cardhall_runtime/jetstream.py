"""The log that a service's settings name."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from cardhall_log import JetStreamLog, LogRefused, connect
from cardhall_runtime.dozing import doze
from cardhall_runtime.errors import StartupError
from cardhall_runtime.settings import NatsSettings

_VARIABLES = {
    "server": "CARDHALL_NATS_URL",
    "credentials": "CARDHALL_NATS_TOKEN, or CARDHALL_NATS_USER and CARDHALL_NATS_PASSWORD",
    "tls": "CARDHALL_NATS_CA_FILE and CARDHALL_NATS_URL",
    "replicas": "CARDHALL_LOG_REPLICAS",
}


@asynccontextmanager
async def open_log(settings: NatsSettings) -> AsyncIterator[JetStreamLog]:
    """A `LogRefused` from the block becomes a `StartupError` that names the variables to check."""
    try:
        async with connect(
            settings.nats_url,
            settings.nats_token,
            replicas=settings.log_replicas,
            streams=settings.log_streams,
            namespace=settings.log_namespace,
            user=settings.nats_user,
            password=settings.nats_password,
            ca_file=settings.nats_ca_file,
            doze=doze,
        ) as log:
            yield log
    except LogRefused as error:
        raise StartupError(f"{error}. Check {_VARIABLES[error.about]}.") from None
