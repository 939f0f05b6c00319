"""Running one service in this process, with its logging and metrics."""

import asyncio
import gc
import importlib
from contextlib import nullcontext

from cardhall_runtime.dozing import allowing_dozing
from cardhall_runtime.gc_tuning import collect_in_short_pauses
from cardhall_runtime.settings import Settings, SettingsError, load
from cardhall_runtime.tasks import running
from cardhall_runtime.telemetry.checking_in import checking_in
from cardhall_runtime.telemetry.logs import configure_logging
from cardhall_runtime.telemetry.metrics import serving_metrics
from cardhall_runtime.time_limit import TimeLimitSettings, enforcing_time_limit
from cardhall_tooling import loop


def run_service(service: str, **rigging: object) -> None:
    """`rigging` goes to the service's `run`. No setting or flag of `serve` may ever feed it."""
    module = importlib.import_module(f"cardhall_{service}.settings")
    settings: Settings = load(getattr(module, f"{service.title()}Settings"))
    if settings.service_keys and (signer := settings.service_keys.signer) != service:
        raise SettingsError(f"CARDHALL_SERVICE_KEYS: are for the {signer} service, not {service}.")
    configure_logging(service, settings.log_level)
    with enforcing_time_limit(load(TimeLimitSettings).game_time_limit_ms), allowing_dozing():
        loop.run(_run(service, settings, rigging))


async def _run(service: str, settings: Settings, rigging: dict[str, object]) -> None:
    stop = asyncio.Event()
    loop.on_stop_signal(stop.set)
    gc.disable()  # Imports make no garbage, and `collect_in_short_pauses` takes over after them.
    main = importlib.import_module(f"cardhall_{service}.main")
    async with (
        serving_metrics(settings.metrics_listen, stop.is_set),
        running(collect_in_short_pauses(main.blocks_in_use)),
        nullcontext() if service == "table" else checking_in(service, settings),
    ):
        await main.run(settings, stop, **rigging)
