"""Results of the neural models, kept on disk under a hash of everything that they depend on."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from platformdirs import user_cache_path
from tqdm import tqdm

type Texts = str | tuple[str, ...]

_BAR = "{l_bar}{bar}| {elapsed} gone, {remaining} left"


class Cache:
    """One SQLite file, which several runs may share. It is safe to delete."""

    def __init__(self, folder: str | Path | None = None, show_progress: bool = False) -> None:
        folder = user_cache_path("llama-index-lda") if folder is None else Path(folder)
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.path = folder / "evaluation.sqlite"
        self.show_progress = show_progress

    def fetch[Item: Texts](
        self,
        settings: object,
        items: Sequence[Item],
        compute: Callable[[list[Item]], Sequence[bytes]],
        label: str,
        characters: int = 40_000,
    ) -> list[bytes]:
        """Each item's value. The missing are computed once, and saved after every so many `characters`."""
        keys = {item: hashlib.sha256(json.dumps([settings, item]).encode()).digest() for item in items}
        try:
            with closing(sqlite3.connect(self.path, timeout=600)) as database:
                database.execute("pragma journal_mode = wal")
                database.execute("create table if not exists results (key blob primary key, value blob)")
                values = {
                    item: value
                    for item, key in keys.items()
                    for (value,) in database.execute("select value from results where key = ?", (key,))
                }
                missing = [item for item in keys if item not in values]
                total, hidden = sum(map(_size, missing)), not (self.show_progress and missing)
                with tqdm(
                    desc=label, total=total, smoothing=0.1, bar_format=_BAR, disable=hidden
                ) as progress:
                    for batch in _batches(missing, characters):
                        values.update(zip(batch, compute(batch), strict=True))
                        with database:
                            rows = [(keys[item], values[item]) for item in batch]
                            database.executemany("insert or replace into results values (?, ?)", rows)
                        progress.update(sum(map(_size, batch)))
        except sqlite3.Error as error:
            raise OSError(
                f"Cannot use the cache {self.path}: {error}. Delete it, or name another."
            ) from error
        return [values[item] for item in items]


def _size(item: Texts) -> int:
    return 1 + len("".join(item))


def _batches[Item: Texts](items: Sequence[Item], characters: int) -> Iterator[list[Item]]:
    start = size = 0
    for end, item in enumerate(items, 1):
        size += _size(item)
        if size >= characters or end == len(items):
            yield list(items[start:end])
            start, size = end, 0


def model_version(model: str) -> str:
    """What tells a model from an earlier one of the same name: its hub commit, or its files' dates."""
    if Path(model).is_dir():
        return str([(file.name, file.stat().st_mtime_ns) for file in sorted(Path(model).rglob("*"))])
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(model, "config.json")).parent.name
