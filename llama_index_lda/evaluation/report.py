"""What an evaluation found, and the folder that it is saved in."""

import json
import os
import platform
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from llama_index_lda.evaluation.metrics import Difference, paired_difference

SETTINGS_FILE = "evaluation.json"
INTERVALS = "Brackets hold paired bootstrap 95% intervals."

_PACKAGES = (
    "llama-index-lda",
    "llama-index-core",
    "llama-index-retrievers-bm25",
    "faiss-cpu",
    "numba",
    "numpy",
    "pystemmer",
    "scikit-learn",
    "sentence-transformers",
    "torch",
    "transformers",
)


@dataclass(repr=False)
class Report:
    """`records` has a row for each question in each arm. Scores run from 0 to 100."""

    markdown: str
    records: pd.DataFrame
    settings: dict[str, Any]
    figures: dict[str, Figure] = field(default_factory=dict)

    def __repr__(self) -> str:
        return self.markdown

    def _repr_markdown_(self) -> str:
        return self.markdown

    def save(self, folder: str | Path) -> None:
        folder = prepare_folder(folder)
        about = {
            "settings": self.settings,
            "versions": {"python": platform.python_version()} | _installed_versions(),
            "machine": {"platform": platform.platform(), "cores": os.cpu_count()},
        }
        (folder / SETTINGS_FILE).write_text(json.dumps(about, indent=2, default=str) + "\n")
        self.records.to_json(folder / "per-question.jsonl", orient="records", lines=True)
        for name, figure in self.figures.items():
            figure.savefig(folder / f"{name}.png", dpi=120)
        images = "".join(f"\n![{name}]({name}.png)\n" for name in self.figures)
        (folder / "report.md").write_text(f"{self.markdown}\n{images}", encoding="utf-8")


def _installed_versions() -> dict[str, str]:
    versions = {}
    for name in _PACKAGES:
        with suppress(PackageNotFoundError):  # The BM25 retriever is optional.
            versions[name] = version(name)
    return versions


def prepare_folder(folder: str | Path) -> Path:
    """Create the folder. One that holds anything but an earlier report is refused."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / SETTINGS_FILE).exists() and any(folder.glob("[!.]*")):
        raise FileExistsError(
            f"{folder} holds other files, which a report could overwrite. Name a new folder."
        )
    if not os.access(folder, os.W_OK):
        raise PermissionError(f"Cannot write to {folder}. Name another folder.")
    return folder


def difference(arm: pd.DataFrame, baseline: pd.DataFrame, column: str) -> Difference:
    """Two arms' records, paired by question. A question that comes up several times counts once."""
    ours, theirs = (rows.groupby("question_id")[column].mean().dropna() for rows in (arm, baseline))
    return paired_difference(ours, theirs[ours.index])


def table(rows: Iterable[Mapping[str, object]]) -> str:
    """Markdown, with a column for each key."""
    rows = list(rows)
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, ["---"] * len(names), *([_cell(row.get(name)) for name in names] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(value: object) -> str:
    if value is None:
        return ""
    return number(value) if isinstance(value, float) else str(value)


def number(value: float, digits: int = 1) -> str:
    return "–" if pd.isna(value) else f"{value:.{digits}f}"


def literal(text: str) -> str:
    """A user's text, with nothing in it that Markdown would obey."""
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", " ".join(text.split()))
