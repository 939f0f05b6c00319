"""The standard gRPC health service, kept in step with a service's own `ready`."""

import asyncio
from collections.abc import Callable, Collection
from typing import Any

from grpc_health.v1 import health
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse

from cardhall_runtime.dozing import doze

LIVENESS = "liveness"

_WATCH_INTERVAL_S = 0.2


class Health(health.aio.HealthServicer):
    """The empty name and each service's name follow `ready`. LIVENESS is always serving."""

    def __init__(self, ready: Callable[[], bool], service_names: Collection[str]) -> None:
        super().__init__()
        self._ready = ready
        self._names = (health.OVERALL_HEALTH, *service_names)

    async def Check(self, request: HealthCheckRequest, context: Any) -> HealthCheckResponse:
        if request.service != LIVENESS:
            await self.refresh()
        return await super().Check(request, context)

    async def refresh(self) -> None:
        status = HealthCheckResponse.SERVING if self._ready() else HealthCheckResponse.NOT_SERVING
        await self.set(LIVENESS, HealthCheckResponse.SERVING)
        for name in self._names:
            await self.set(name, status)

    async def keep_watchers_told(self) -> None:
        while True:
            await asyncio.sleep(_WATCH_INTERVAL_S)
            await doze()
            await self.refresh()
