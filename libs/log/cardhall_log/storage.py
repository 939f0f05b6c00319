"""How much the log holds: its bounds, trimming, and whether room is running out."""

from itertools import count

from cardhall_log import api
from cardhall_log.contract import Size
from cardhall_log.session import NatsSession
from cardhall_log.topology import Source, Topology

# A purge blocks the stream's appends while it runs.
MAX_TRIM_RECORDS = 100_000
_NEARLY_FULL = 0.9
_MOST_REPLICAS = 5
# NATS gives 100,000 a page. Pages overlap, since a trim between two would shift them.
_SUBJECTS_PAGE_STEP = 90_000


async def size(session: NatsSession, source: Source) -> Size:
    state = (await api.describe(session, source.stream))["state"]
    return Size(state["messages"], state["bytes"], state["last_seq"])


async def bounds(session: NatsSession, source: Source) -> tuple[int, int]:
    state = (await api.describe(session, source.stream))["state"]
    return max(state["first_seq"], 1), state["last_seq"]


async def table_ids(session: NatsSession, source: Source) -> list[str]:
    """The last token of each subject, in order. NATS answers from memory, and reads no record."""
    subjects: set[str] = set()
    for offset in count(0, _SUBJECTS_PAGE_STEP):
        request = {"subjects_filter": source.subjects, "offset": offset}
        page = await api.describe(session, source.stream, request)
        found = page["state"].get("subjects") or {}
        subjects.update(found)
        if offset + len(found) >= page["total"]:
            break
    return sorted(subject.rpartition(".")[2] for subject in subjects)


async def stored_at(session: NatsSession, source: Source, sequence: int) -> int | None:
    """When a record was stored, by the NATS server's clock."""
    message = await api.find(session, source.stream, {"seq": sequence})
    return api.milliseconds(message["time"]) if message else None


async def age_ms(session: NatsSession, source: Source, sequence: int) -> int:
    """How long ago a record was stored, by the NATS server's clock alone. 0 if there is none."""
    then = await stored_at(session, source, sequence)
    now = api.milliseconds((await api.call(session, f"STREAM.INFO.{source.stream}"))["ts"])
    return 0 if then is None else max(0, now - then)


async def trim(
    session: NatsSession, source: Source, before_sequence: int, stored_before: int
) -> int:
    first, last = await bounds(session, source)
    keep_from, limit = first, min(before_sequence, last + 1, first + MAX_TRIM_RECORDS)
    if keep_from < limit and not await _stored_before(session, source, first, stored_before):
        return 0
    while keep_from < limit:
        middle = (keep_from + limit) // 2
        if await _stored_before(session, source, middle, stored_before):
            keep_from = middle + 1
        else:
            limit = middle
    if keep_from == first:
        return 0  # Not only a saving: to JetStream, a purge up to 0 means everything.
    answer = await api.call(session, f"STREAM.PURGE.{source.stream}", {"seq": keep_from})
    return int(answer["purged"])


async def nearly_full(session: NatsSession, topology: Topology) -> bool:
    account = await api.call(session, "INFO")
    allowances = [
        (tier["storage"], tier["limits"]["max_storage"])
        for tier in (account, *account.get("tiers", {}).values())
        if tier["limits"]["max_storage"] > 0
    ]
    if allowances:
        return any(used > _NEARLY_FULL * allowed for used, allowed in allowances)
    if topology.clustered:
        return await _a_node_is_nearly_full(session, topology, account["storage"])
    return await _server_is_nearly_full(session, topology, account["storage"])


# A server tells its own limit only to the system account. But it tells anyone whether a stream of
# a given size would fit, so the two probes ask for streams that it should refuse in any case,
# and read the reason.


async def _server_is_nearly_full(session: NatsSession, topology: Topology, used: int) -> bool:
    name, taken = f"{topology.namespace}_probe", topology.stream(0).subjects
    config = {"name": name, "subjects": [taken], "max_bytes": int(used / _NEARLY_FULL) + 1}
    try:
        await api.call(session, f"STREAM.CREATE.{name}", config)
    except api.ApiError as error:
        if error.code not in (api.NO_STORAGE, api.SUBJECTS_IN_USE):
            raise
        return error.code == api.NO_STORAGE
    await api.call(session, f"STREAM.DELETE.{name}")  # The log's own stream has been removed.
    return False


async def _a_node_is_nearly_full(session: NatsSession, topology: Topology, used: int) -> bool:
    stream = await api.call(session, f"STREAM.INFO.{topology.stream(0).stream}")
    used_per_node = used / stream["config"]["num_replicas"]
    name = f"{topology.namespace}_probe"
    config = {
        "name": name,
        "max_bytes": int(used_per_node / _NEARLY_FULL - used_per_node) + 1,
        "num_replicas": _MOST_REPLICAS,
    }
    try:
        await api.call(session, f"STREAM.CREATE.{name}", config)
    except api.ApiError as error:
        if error.code == api.NO_PEERS:
            return "insufficient storage" in str(error)
        if error.code != api.NAME_IN_USE:
            raise
    # Five nodes or more had room for it.
    await api.call(session, f"STREAM.DELETE.{name}")
    return False


async def _stored_before(session: NatsSession, source: Source, sequence: int, moment: int) -> bool:
    query = {"seq": sequence, "next_by_subj": source.subjects}
    message = await api.find(session, source.stream, query)
    return message is not None and api.milliseconds(message["time"]) < moment
