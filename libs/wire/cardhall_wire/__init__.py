"""Domain values to and from protobuf: views, records, sealing and replay. No I/O."""

from cardhall_wire.errors import BadRecord, CannotRead
from cardhall_wire.proofs import proof_for, whole_proof
from cardhall_wire.reading import ends_the_table, parse_record, starts_a_segment
from cardhall_wire.replay import Replayer, Step, replay
from cardhall_wire.sealing import Keyring
from cardhall_wire.tip import Head, Tip
from cardhall_wire.views import Kept, Views, encode_views, views_in_stages
from cardhall_wire.writing import is_checkpoint, write_record

__all__ = [
    "BadRecord",
    "CannotRead",
    "Head",
    "Kept",
    "Keyring",
    "Replayer",
    "Step",
    "Tip",
    "Views",
    "encode_views",
    "ends_the_table",
    "is_checkpoint",
    "parse_record",
    "proof_for",
    "replay",
    "starts_a_segment",
    "views_in_stages",
    "whole_proof",
    "write_record",
]
