"""The tables of the thesis's experiment, and the verdict on each of its claims."""

import math
from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from llama_index_lda.evaluation import thesis_plan as thesis
from llama_index_lda.evaluation.figures import sweep_figure
from llama_index_lda.evaluation.metrics import Difference
from llama_index_lda.evaluation.report import INTERVALS, difference, number, table
from llama_index_lda.evaluation.thesis_plan import ANSWERABLE, ARMS, FILTERED, PLAIN, Cell, ThesisSettings

FEWEST_FOR_A_VERDICT = 20

_CELL = list(Cell._fields)
_CELL_TITLE = "topics, threshold, k"
_TRIPLE = " / ".join(ARMS)


def describe(records: pd.DataFrame, settings: ThesisSettings, chunks: int) -> str:
    parts = dict(iter(records.groupby("part")))
    reading = "the paragraph and the chunks concatenated" if settings.concatenate else "each passage alone"
    sections = [
        "# The thesis's experiment",
        f"{chunks:,} chunks. The reader sees {reading}, and never abstains. Both RAG arms read the "
        "question's own paragraph before the retrieved chunks: the thesis does not say so, but its scores "
        f"imply it. {INTERVALS}",
        "## Claims and controls",
        table(_claims(parts)),
        *_published(parts["published"]),
    ]
    if "controls" in parts:
        sections += _controls(parts["controls"])
    for name in ("short grid", "grid"):
        if name in parts:
            sections += _grid(parts[name])
    if "readings" in parts:
        sections += _readings(parts["readings"])
    return "\n\n".join(sections)


def draw_sweep(records: pd.DataFrame) -> dict[str, Figure]:
    rows = records[records.part == "sweep"]
    if rows.empty:
        return {}
    centre = thesis.SWEEP_CENTRE._asdict()
    lines = {
        name: _where(rows, **{other: centre[other] for other in _CELL if other != name}) for name in _CELL
    }
    title = f"One setting at a time from ({thesis.SWEEP_CENTRE}), on {rows.question_id.nunique()} questions"
    return {"sweep": sweep_figure(lines, title)}


def _where(rows: pd.DataFrame, **values: object) -> pd.DataFrame:
    return rows[(rows[list(values)] == pd.Series(values, dtype=object)).all(axis=1)]


def _gain(rows: pd.DataFrame, arm: str = FILTERED, over: str = PLAIN, column: str = "f1") -> Difference:
    return difference(_where(rows, arm=arm), _where(rows, arm=over), column)


def _claims(parts: dict[str, pd.DataFrame]) -> Iterator[dict[str, object]]:
    def claim(text: str, rows: pd.DataFrame, arm: str, over: str, column: str = "f1") -> dict[str, object]:
        gain, size = _gain(rows, arm, over, column), rows.dropna(subset=column).question_id.nunique()
        verdict = "holds" if gain.low > 0 else "the reverse holds" if gain.high < 0 else "not shown"
        return {
            "claim": text,
            "questions": size,
            "difference": f"{gain} F1" if column == "f1" else f"{gain:+z.2f} s saved",
            "verdict": verdict if size >= FEWEST_FOR_A_VERDICT else "too few questions",
        }

    published = parts["published"]
    answerable = _where(published, sample=ANSWERABLE)
    yield claim("The filter raises F1 over RAG, in the published cells", answerable, FILTERED, PLAIN)
    if published.seconds.notna().any():
        yield claim(
            "The filter is faster than RAG, in the published cells", published, PLAIN, FILTERED, "seconds"
        )
    yield claim("LDA+RAG beats the question's own paragraph alone", answerable, FILTERED, thesis.BASE)
    if (grid := parts.get("short grid", parts.get("grid"))) is not None:
        transferred = pd.concat(other for *_, other in _best_cells(_where(grid, sample=ANSWERABLE)))
        yield claim("The best cell of one seed beats RAG on the others", transferred, FILTERED, PLAIN)
    if (controls := parts.get("controls")) is not None:
        yield claim("The filter beats RAG cut to as many passages", controls, FILTERED, thesis.AS_MANY)
        yield claim("The filter beats a random one that keeps as many", controls, FILTERED, thesis.RANDOM)
        blind = thesis.FILTERED_BLIND, thesis.PLAIN_BLIND
        yield claim("The filter beats RAG without the question's own paragraph", controls, *blind)


def _published(records: pd.DataFrame) -> list[str]:
    scores, times = [], []
    for row in thesis.PUBLISHED:
        rows = _where(records, sample=row.sample, seed=row.seed)
        means = (
            rows.groupby("arm")[["f1", "seconds", "chunks", "passed", "fit_seconds"]].mean().loc[list(ARMS)]
        )
        filtered = means.loc[FILTERED]
        label = {"questions": row.sample, "seed": row.seed, _CELL_TITLE: row.cell}
        scores.append(
            label
            | {
                "F1 published": " / ".join(map(number, row.f1)),
                "F1 here": " / ".join(map(number, means.f1)),
                "LDA+RAG less RAG": _gain(rows),
                "chunks that pass": number(filtered.passed, 0),
                "chunks read": filtered.chunks,
            }
        )
        if rows.seconds.notna().any():
            saved = _gain(rows, PLAIN, FILTERED, "seconds")
            repaid = math.ceil(filtered.fit_seconds / saved.mean) if saved.low > 0 else "no clear saving"
            times.append(
                label
                | {
                    "seconds published": " / ".join(number(value, 3) for value in row.seconds),
                    "seconds here": " / ".join(number(value, 2) for value in means.seconds),
                    "RAG less LDA+RAG": f"{saved:+z.2f}",
                    "seconds to fit": filtered.fit_seconds,
                    "questions to repay it": repaid,
                }
            )
    size = rows.question_id.nunique()
    intro = f"{size} questions a row. Triples are {_TRIPLE}. The published seconds are from other hardware."
    return ["## The six published cells", intro, table(scores), *([table(times)] if times else [])]


def _controls(records: pd.DataFrame) -> list[str]:
    rows = (
        {
            "arm": arm,
            "F1": group.f1.mean(),
            "less RAG": None if arm == PLAIN else _gain(records, arm),
            "chunks read": group.chunks.mean(),
        }
        for arm, group in records.groupby("arm", sort=False)
    )
    intro = f"The cell ({thesis.CONTROL_CELL}), on {records.question_id.nunique()} answerable questions."
    return ["## Controls", intro, table(rows)]


def _best_cells(grid: pd.DataFrame) -> Iterator[tuple[int, Cell, pd.DataFrame, pd.DataFrame]]:
    """Each seed's best cell for LDA+RAG, with its records on that seed and on the others."""
    for seed in thesis.SEEDS:
        best = Cell(*_where(grid, seed=seed, arm=FILTERED).groupby(_CELL).f1.mean().idxmax())
        rows = _where(grid, **best._asdict())
        yield seed, best, rows[rows.seed == seed], rows[rows.seed != seed]


def _grid(records: pd.DataFrame) -> list[str]:
    cells = []
    for cell, rows in records.groupby(_CELL):
        row: dict[str, object] = {_CELL_TITLE: Cell(*cell)}
        for sample, group in rows.groupby("sample", sort=False):
            row |= {
                f"F1, {sample}": _where(group, arm=FILTERED).f1.mean(),
                f"less RAG, {sample}": _gain(group),
            }
        filtered = _where(rows, arm=FILTERED)
        cells.append(
            row | {"chunks that pass": number(filtered.passed.mean(), 0), "read": filtered.chunks.mean()}
        )
    choices = [
        {
            "questions": sample,
            "chosen on seed": seed,
            "best cell": cell,
            "LDA+RAG less RAG, on that seed": _gain(own),
            "on the other two": _gain(other),
        }
        for sample, group in records.groupby("sample", sort=False)
        for seed, cell, own, other in _best_cells(group)
    ]
    size = _where(records, sample=ANSWERABLE, seed=thesis.SEEDS[0]).question_id.nunique()
    intro = f"LDA+RAG on {size} questions for each of the three seeds."
    return [f"## The grid: {len(cells)} cells", intro, table(cells), table(choices)]


def _readings(records: pd.DataFrame) -> list[str]:
    rows = []
    for arm, group in records.groupby("arm"):
        alone, joined = group[~group.concatenated], group[group.concatenated]
        rows.append(
            {
                "arm": arm,
                "F1, concatenated": joined.f1.mean(),
                "F1, each alone": alone.f1.mean(),
                "alone less concatenated": difference(alone, joined, "f1"),
                "% same answer": 100 * (alone.answer.to_numpy() == joined.answer.to_numpy()).mean(),
            }
        )
    intro = f"The cell ({thesis.CONTROL_CELL}), on {records.question_id.nunique()} answerable questions."
    return ["## Concatenated, or each passage alone", intro, table(rows)]
