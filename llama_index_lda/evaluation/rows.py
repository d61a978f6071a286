"""The rows of a table, from a local file or from the Hugging Face hub."""

import csv
import gzip
import io
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import webencodings

# The configuration and split that results are published on. Any other set's is "validation".
_HUB_PARTS = {
    "databricks/databricks-dolly-15k": (None, "train"),
    "mandarjoshi/trivia_qa": ("rc.nocontext", "validation"),
}


class Row(NamedTuple):
    """Fields by lower-case name, and where the row stands, for messages."""

    fields: dict[str, Any]
    place: str

    def get(self, *names: str) -> Any:
        """The first of these fields that the row has."""
        for name in names:
            if self.fields.get(name) is not None:
                return self.fields[name]
        filled = ", ".join(name for name, value in self.fields.items() if value is not None)
        raise ValueError(f"{self.place} has no {' or '.join(map(repr, names))}. It has: {filled[:200]}.")

    def text(self, *names: str) -> str:
        value = self.get(*names)
        if isinstance(value, list | dict):
            raise ValueError(f"{self.place}: {names[0]!r} must be text, not {str(value)[:60]}.")
        return str(value)


def read_rows(source: str | Path) -> list[Row]:
    """A JSONL, CSV or TSV file, which may be gzipped, or else a data set on the hub."""
    path = Path(source)
    if path.is_dir():
        raise IsADirectoryError(f"{source} is a folder. Name a .jsonl, .csv or .tsv file.")
    if not path.exists():
        return hub_rows(str(source), *_HUB_PARTS.get(str(source), (None, "validation")))
    parse = _PARSERS.get(Path(path.name.lower().removesuffix(".gz")).suffix)
    if parse is None:
        raise ValueError(
            f"{source} is not a .jsonl, .csv or .tsv file. If it is a document, give questions about it too."
        )
    rows = list(parse(_read_text(path), path))
    if not rows:
        raise ValueError(f"{source} has no rows.")
    return rows


def hub_rows(name: str, config: str | None, split: str) -> list[Row]:
    if name.count("/") != 1 or name[0] in "./~" or Path(name).suffix.lower() in {*_PARSERS, ".gz"}:
        raise FileNotFoundError(f"There is no file or folder at {name}, and a hub name reads owner/name.")
    import datasets

    try:
        table = datasets.load_dataset(name, config, split=split)
    except OSError as error:
        raise FileNotFoundError(
            f"{name} is not a local path, and the hub did not give it: {error} Give the path of a copy."
        ) from error
    return [Row(fields, f"{name}, row {number}") for number, fields in enumerate(table, 1)]


def _read_text(path: Path) -> str:
    content = path.read_bytes()
    try:
        content = gzip.decompress(content) if path.suffix.lower() == ".gz" else content
        return str(webencodings.decode(content, "utf-8", errors="strict")[0])
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 (byte {error.start}). Save it as UTF-8.") from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"{path} is damaged or cut short: {error}") from error


def _json_rows(text: str, path: Path) -> Iterator[Row]:
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if not line.strip():
            continue
        place = f"{path}, line {number}"
        try:
            # Numbers keep their spelling: an answer of 1.50 is not "1.5".
            fields = json.loads(line, parse_float=str)
        except json.JSONDecodeError as error:
            raise ValueError(f"{place} is not JSON ({error.msg}). Put one object on each line.") from error
        if not isinstance(fields, dict):
            raise ValueError(f"{place} is not a JSON object. Put one object on each line.")
        yield Row({name.strip().lower(): value for name, value in fields.items()}, place)


def _csv_rows(text: str, path: Path) -> Iterator[Row]:
    first_line = text.lstrip("\r\n ")[:10_000].replace("\r", "\n").partition("\n")[0]
    delimiter = max(",;\t|", key=first_line.count)
    lines = csv.reader(
        io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    names: list[str] = []
    try:
        for cells in lines:
            place = f"{path}, line {lines.line_num}"
            cells = [cell.strip() for cell in cells]
            while cells and not cells[-1]:
                cells.pop()
            if not cells:
                continue
            if not names:
                names = [cell.lower() for cell in cells]
                if len(set(filter(None, names))) < len(list(filter(None, names))):
                    raise ValueError(f"{place} names a column twice. Give each column its own name.")
            elif len(cells) > len(names):
                raise ValueError(
                    f"{place} has {len(cells)} cells under {len(names)} column names. The first row must "
                    f"name the columns, and a cell that holds {delimiter!r} needs double quotes."
                )
            elif [cell.lower() for cell in cells] != names:  # Files that were joined repeat the names.
                yield Row(dict(zip(names, cells + [""] * len(names), strict=False)), place)
    except csv.Error as error:
        raise ValueError(f"{path}, line {lines.line_num}: {error}. Check its double quotes.") from error


_PARSERS = {".jsonl": _json_rows, ".ndjson": _json_rows, ".csv": _csv_rows, ".tsv": _csv_rows}
