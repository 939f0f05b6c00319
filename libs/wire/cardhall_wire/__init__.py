"""Domain values to and from protobuf: views, records, sealing and replay. No I/O."""

from cardhall_wire.deal.proofs import proof_for, whole_proof
from cardhall_wire.records.errors import BadRecord, CannotRead
from cardhall_wire.records.reading import ends_the_table, parse_record, starts_a_segment
from cardhall_wire.records.replay import Replayer, Step, replay
from cardhall_wire.records.sealing import Keyring
from cardhall_wire.records.snapshot import Head, Snapshot
from cardhall_wire.records.writing import is_checkpoint, write_record
from cardhall_wire.views.encoding import ViewCache, Views, encode_views

__all__ = [
    "BadRecord",
    "CannotRead",
    "Head",
    "Keyring",
    "Replayer",
    "Snapshot",
    "Step",
    "ViewCache",
    "Views",
    "encode_views",
    "ends_the_table",
    "is_checkpoint",
    "parse_record",
    "proof_for",
    "replay",
    "starts_a_segment",
    "whole_proof",
    "write_record",
]
