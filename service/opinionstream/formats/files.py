"""A file of posts in any supported format, streamed as batches of records."""

import re
from collections.abc import Callable, Iterator
from itertools import chain, repeat
from pathlib import Path

from opinionstream.errors import UserError
from opinionstream.formats import UnreadableError
from opinionstream.formats.documents import values_in
from opinionstream.formats.fields import SURROGATE
from opinionstream.formats.messages import TOO_LARGE, Decoded, Decoder, wrong_encoding
from opinionstream.formats.source import Source, open_source
from opinionstream.formats.tables import sentiment140_rows, table_rows
from opinionstream.limits import MAX_BODY_BYTES
from opinionstream.records import Record
from opinionstream.settings.input import Format, InputSettings

_BATCH_CHARACTERS = 400_000
_BATCH_ROWS = 2_000
_SUFFIXES = dict.fromkeys((".json", ".jsonl", ".ndjson"), Format.JSON)
_SUFFIXES |= dict.fromkeys((".csv", ".tsv"), Format.CSV)
_OPENS_A_DOCUMENT = re.compile(r"\s*(\[\s*([{\]]|$)|\{\s*$)")

Entry = tuple[int, str | Record | UnreadableError]
"""What stands at a line number: a message to decode, a table's row, or a fault."""


def read_records(
    path: Path,
    settings: InputSettings,
    on_problem: Callable[[str], None],
    on_progress: Callable[[float], None] = lambda share: None,
    on_skipped: Callable[[int], None] = lambda count: None,
) -> Iterator[list[Record]]:
    """A record without an id gets the number of its row, from 0, unreadable rows included."""
    decoder = Decoder(settings)
    usual_encoding = "latin-1" if settings.format is Format.SENTIMENT140 else "utf-8"
    row = 0
    with open_source(path, settings.encoding or usual_encoding) as source:
        for batch in _batches(_entries(source, _format(path, settings), decoder)):
            records = []
            for line, decoded in _decode(batch, decoder):
                for number, record in enumerate(decoded.records, row):
                    record.id = record.id or str(number)
                row += len(decoded.records) + len(decoded.problems) + decoded.skipped
                records += decoded.records
                for problem in decoded.problems:
                    on_problem(f"{source.name}, line {line}: {problem}")
                on_skipped(decoded.skipped)
            on_progress(source.share_read())
            if records:
                yield records
    if source.damage:
        on_problem(f"{source.name}: {source.damage}")
    for name in sorted(decoder.fields.never_seen if row else ()):
        on_problem(f"{source.name}: no post has the field {name!r}")


def format_by_name(path: Path) -> Format:
    return _SUFFIXES.get(Path(path.name.lower().removesuffix(".gz")).suffix, Format.AUTO)


def _format(path: Path, settings: InputSettings) -> Format:
    return format_by_name(path) if settings.format is Format.AUTO else settings.format


def _entries(source: Source, format: Format, decoder: Decoder) -> Iterator[Entry]:
    start, pieces = _first_words(source.pieces())
    if format is Format.AUTO:
        format = Format.JSON if start.startswith(("{", "[")) else Format.CSV
    if format is Format.JSON and _OPENS_A_DOCUMENT.match(start):
        return values_in(pieces)
    if format is Format.CSV:
        return table_rows(_all_in_one_encoding(pieces, source), decoder.fields)
    if format is Format.SENTIMENT140:
        return sentiment140_rows(_all_in_one_encoding(pieces, source), decoder.fields)
    return _lines(pieces)


def _first_words(pieces: Iterator[str]) -> tuple[str, Iterator[str]]:
    """The first line that is not blank, and all the lines once more."""
    for blank, piece in enumerate(pieces):
        if not piece.isspace():
            return piece.lstrip(), chain(repeat("\n", blank), [piece], pieces)
    return "", pieces


def _lines(pieces: Iterator[str]) -> Iterator[Entry]:
    for number, line in enumerate(pieces, 1):
        if len(line) > MAX_BODY_BYTES:
            while line and not line.endswith(("\n", "\r")):
                line = next(pieces, "")
            yield number, UnreadableError(TOO_LARGE)
        elif not line.isspace():
            yield number, line


def _all_in_one_encoding(pieces: Iterator[str], source: Source) -> Iterator[str]:
    """A table is saved whole, so a bad byte means the wrong encoding and not a broken line."""
    for number, line in enumerate(pieces, 1):
        if not line.isascii() and SURROGATE.search(line):
            raise UserError(f"line {number} is {wrong_encoding(source.encoding)}")
        yield line


def _batches(entries: Iterator[Entry]) -> Iterator[list[Entry]]:
    batch, size = [], 0
    for entry in entries:
        batch.append(entry)
        size += len(entry[1]) if isinstance(entry[1], str) else _BATCH_CHARACTERS // _BATCH_ROWS
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    yield batch


def _decode(batch: list[Entry], decoder: Decoder) -> Iterator[tuple[int, Decoded]]:
    if records := decoder.decode_plain([content for _, content in batch]):
        yield batch[0][0], Decoded(records, [], 0)
        return
    for line, content in batch:
        if isinstance(content, str):
            yield line, decoder.decode(content)
        elif isinstance(content, Record):
            yield line, Decoded([content], [], 0)
        else:
            yield line, Decoded([], [str(content)], 0)
