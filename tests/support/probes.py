"""Asking a service whether it is alive and ready."""

import asyncio
import http.client
from contextlib import closing

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

PATIENCE_S = 60


def is_serving(address):
    # A new channel each time, since one that has failed to connect backs off for seconds.
    options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    with grpc.insecure_channel(address, options) as channel:
        check = health_pb2_grpc.HealthStub(channel).Check
        try:
            reply = check(health_pb2.HealthCheckRequest(), timeout=10)
        except grpc.RpcError:
            return False
    return reply.status == health_pb2.HealthCheckResponse.SERVING


def status_of(address, path):
    """The HTTP status, or None while nothing listens."""
    with closing(http.client.HTTPConnection(address, timeout=PATIENCE_S)) as connection:
        try:
            connection.request("GET", path)
            return connection.getresponse().status
        except ConnectionError:
            return None


async def until_status(address, path, status):
    async with asyncio.timeout(PATIENCE_S):
        while await asyncio.to_thread(status_of, address, path) != status:
            await asyncio.sleep(0.02)
