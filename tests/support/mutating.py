"""Seeded damage to an export, with the links mended so that it gets past them."""

from google.protobuf.descriptor import FieldDescriptor

from cardhall.v1.deal_pb2 import DealProof
from cardhall.v1.export_pb2 import ExportLine
from cardhall.v1.statement_pb2 import SignedPlay
from cardhall.v1.view_pb2 import View
from tests.support.exports import parsed, rechained, records_file, views_file

_NUMBERS = (0, 1, 2, 3, 7, 63, 64, 255, 2**31 - 1, 2**32 - 1, 2**62, 2**63 - 1, -1, -(2**63))
_TEXTS = ("", "AS", "??", "XR", "holdem", "memory", "p0", "p1", "0", "9" * 18, "\x1b[2J", "é" * 999)


def mutate(message, random):
    """Change one field, somewhere inside the message."""
    present = [field for field, _ in message.ListFields()]
    pool = present if present and random.random() < 0.8 else list(message.DESCRIPTOR.fields)
    if not pool:
        return
    field = random.choice(pool)
    value = getattr(message, field.name)
    try:
        if random.random() < 0.08:
            message.ClearField(field.name)
        elif field.message_type and field.message_type.GetOptions().map_entry:
            _mutate_map(value, field.message_type.fields_by_name["value"], random)
        elif field.is_repeated:
            _mutate_list(value, field, random)
        elif field.message_type:
            value.SetInParent()
            mutate(value, random)
        else:
            setattr(message, field.name, _scalar(field, random))
    except ValueError:  # The number is out of the field's range.
        mutate(message, random)


def _mutate_map(entries, field, random):
    key = random.choice([*sorted(entries), "bags"])
    if field.message_type:
        mutate(entries[key], random)
    else:
        entries[key] = _scalar(field, random)


def _mutate_list(items, field, random):
    place, roll = random.randrange(len(items) or 1), random.random()
    if not items:
        items.add() if field.message_type else items.append(_scalar(field, random))
    elif roll < 0.1:
        del items[place]
    elif roll < 0.2:
        items.extend([items[place]] * random.choice((1, 2, 70, 500)))
    elif field.message_type:
        mutate(items[place], random)
    else:
        items[place] = _scalar(field, random)


def _scalar(field, random):
    match field.type:
        case FieldDescriptor.TYPE_STRING:
            return random.choice(_TEXTS)
        case FieldDescriptor.TYPE_BYTES:
            return random.randbytes(random.choice((0, 1, 12, 32, 33)))
        case FieldDescriptor.TYPE_BOOL:
            return random.random() < 0.5
    return random.choice(_NUMBERS)


def _early(items, random):
    """The first entry, where the terms are, as often as all the others."""
    return 0 if random.random() < 0.3 else random.randrange(len(items))


def damaged_records(journal, random):
    records = parsed(journal)
    place = _early(records, random)
    for _ in range(random.randint(1, 3)):
        mutate(records[place], random)
    if random.random() < 0.3:
        del records[place + 1 :]
    return records_file(journal, rechained(records))


def damaged_views(journal, player, entries, random):
    entries = [ExportLine.FromString(entry.SerializeToString()) for entry in entries]
    proofs = [entry for entry in entries if not entry.HasField("view")]
    entry = random.choice(proofs) if random.random() < 0.2 else entries[_early(entries, random)]
    kind = entry.WhichOneof("content")
    message = {"view": View, "proof": DealProof, "play": SignedPlay}[kind].FromString(
        getattr(entry, kind)
    )
    for _ in range(random.randint(1, 3)):
        mutate(message, random)
    setattr(entry, kind, message.SerializeToString())
    return views_file(journal, player, entries)


def damaged_bytes(data, random):
    start = random.randrange(200 if random.random() < 0.3 else len(data))
    junk = random.choice([b"", b'"', b"[", b"{}", b"\n", b"\\ud800", b"1e999", b"null", b"\xff\0"])
    return data[:start] + junk + data[start + random.choice((0, 1, 4, 30)) :]
