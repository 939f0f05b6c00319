"""The export file's lines: making, linking and reading them. See docs/export-format.md."""

import io
import json
from collections.abc import Iterable, Iterator
from hashlib import sha256

from google.protobuf import json_format

from cardhall.v1.deal_pb2 import SignedRound
from cardhall.v1.export_pb2 import ExportLine
from cardhall.v1.statement_pb2 import SignedPlay
from cardhall_domain.deal import fields
from cardhall_wire.evidence.statements import FinishedRound
from cardhall_wire.records.replay import Step
from cardhall_wire.views.viewer import Viewer, ends_a_round

FORMAT = 2
MAX_FILE_BYTES = 512 << 20
MAX_LINE_CHARACTERS = 1 << 20
MAX_BLANK_LINES_IN_A_ROW = 100
TOO_BIG = f"An export is at most {MAX_FILE_BYTES >> 20} MiB."


class BadExport(ValueError):
    """The file does not verify. The message names the place, and may quote the file."""


class Linker:
    """Gives one file's lines their links, in order."""

    def __init__(self) -> None:
        self._link = b""
        self.entries = 0

    def header(self, table_id: str, player_id: str = "") -> ExportLine:
        header = ExportLine.Header(format=FORMAT, table_id=table_id, player_id=player_id)
        return self.linked(ExportLine(header=header))

    def end(self) -> ExportLine:
        return self.linked(ExportLine(end=ExportLine.End(entries=self.entries)))

    def linked(self, line: ExportLine) -> ExportLine:
        kind = line.WhichOneof("content") or ""
        if kind == "header":
            header = line.header
            parts = [header.format.to_bytes(4), header.table_id.encode(), header.player_id.encode()]
        elif kind == "end":
            parts = [line.end.entries.to_bytes(4)]
        else:
            parts = [getattr(line, kind)]
            self.entries += 1
        line.link = self._link = sha256(fields(self._link, kind.encode(), *parts)).digest()
        return line


def own_lines(steps: Iterable[Step], player: str) -> Iterator[ExportLine]:
    """A player's views, proofs and signed plays, not yet linked."""
    viewer = Viewer(player)
    for step, view in viewer.views(steps):
        yield ExportLine(view=view.SerializeToString(deterministic=True))
        if not ends_a_round(step):
            continue
        if proof := viewer.proof(step):
            yield ExportLine(proof=proof.SerializeToString())
        if step.before and (signed := step.snapshot.signed):
            happenings = FinishedRound(step.before, step.events, step.snapshot.table).play
            play = SignedPlay(signed=SignedRound.FromString(signed), happenings=happenings)
            yield ExportLine(play=play.SerializeToString())


def line_to_json(line: ExportLine) -> str:
    return json.dumps(json_format.MessageToDict(line, preserving_proto_field_name=True)) + "\n"


def read_lines(file: io.BufferedReader) -> Iterator[tuple[int, ExportLine]]:
    """The header and each entry, with its line number. Raises unless the file is whole."""
    linker, has_ended, last = Linker(), False, 0
    for number, text in _text_lines(file):
        if has_ended:
            raise BadExport(f"Line {number} comes after the file's end.")
        line = _parse(number, text) if last else _parse_header(number, text)
        if last and line.HasField("header"):
            raise BadExport(f"Line {number} is a second header.")
        claimed = line.link
        if claimed != linker.linked(line).link:
            what = f" (record {linker.entries})" if line.HasField("record") else ""
            raise BadExport(
                f"Line {number}{what} does not follow from the lines before it: "
                "it was changed, or a line was dropped, added or moved there."
            )
        has_ended, last = line.HasField("end"), number
        if not has_ended:
            yield number, line
        elif line.end.entries != linker.entries:
            counts = f"{line.end.entries} entries, and the file has {linker.entries}"
            raise BadExport(f"Line {number} counts {counts}.")
    if not has_ended:
        cut = f"The file is cut off after line {last}: it has no end line."
        raise BadExport(cut if last else "The file is empty.")


def _text_lines(file: io.BufferedReader) -> Iterator[tuple[int, str]]:
    encoding = json.detect_encoding(file.peek(4)[:4])
    number = size = blank = 0
    with io.TextIOWrapper(file, encoding, errors="replace") as text:
        while line := text.readline(MAX_LINE_CHARACTERS + 1):
            number, size = number + 1, size + len(line)
            if len(line) > MAX_LINE_CHARACTERS:
                raise BadExport(f"Line {number} is over {MAX_LINE_CHARACTERS:,} characters long.")
            if size > MAX_FILE_BYTES:
                raise BadExport(TOO_BIG)
            blank = blank + 1 if line.isspace() else 0
            if blank > MAX_BLANK_LINES_IN_A_ROW:
                raise BadExport(f"Line {number} follows {MAX_BLANK_LINES_IN_A_ROW} blank lines.")
            if not blank:
                yield number, line


def _parse_header(number: int, text: str) -> ExportLine:
    # Read loosely, so that a later format is named as such whatever it has added.
    try:
        line = json_format.Parse(text, ExportLine(), ignore_unknown_fields=True)
    except json_format.ParseError:
        line = ExportLine()
    if not line.header.format:
        raise BadExport(
            f"That is not a cardhall export: line {number} is not its header. "
            "An export has one JSON object on each line, and a receipt goes after --receipt."
        )
    if line.header.format > FORMAT:
        found = line.header.format
        raise BadExport(f"The file has format {found}, and this release reads {FORMAT}.")
    return _parse(number, text)


def _parse(number: int, text: str) -> ExportLine:
    try:
        line = json_format.Parse(text, ExportLine())
    except json_format.ParseError:
        line = ExportLine()
    if line.WhichOneof("content") is None:
        fault = "damaged" if text.endswith("\n") else "cut off"
        raise BadExport(f"Line {number} is {fault}: it cannot be read as a line of an export.")
    return line
