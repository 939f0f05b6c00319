"""The metrics that the services declare."""

import importlib

from prometheus_client.metrics import MetricWrapperBase

from cardhall_runtime.telemetry import metrics


def declared_metrics():
    """Each with the service that serves it, or "all"."""
    services = ("lobby", "table", "scoring", "gateway")
    modules = {name: importlib.import_module(f"cardhall_{name}.metrics") for name in services}
    return [
        (where, each)
        for where, module in ({"all": metrics} | modules).items()
        for each in vars(module).values()
        if isinstance(each, MetricWrapperBase)
    ]


def by_stream(gauge):
    return {int(x.labels["stream"]): x.value for family in gauge.collect() for x in family.samples}
