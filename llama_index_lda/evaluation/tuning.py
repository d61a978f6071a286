"""Cross-validated choice of the retriever's settings."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from llama_index_lda.evaluation.metrics import paired_difference
from llama_index_lda.evaluation.report import Report, table
from llama_index_lda.evaluation.retrieval import evaluate_retrieval
from llama_index_lda.evaluation.testbed import Testbed

FOLDS = 5
GRID: Mapping[str, Sequence[Any]] = {"lexical_weight": (0.25, 0.5, 1.0, 2.0), "topic_weight": (0.1, 0.3, 0.5)}


def tune(bed: Testbed, grid: Mapping[str, Sequence[Any]] = GRID, seeds: Sequence[int] = (1,)) -> Report:
    """Try every combination of these `from_defaults` arguments, and score the choice on unseen questions.

    `settings["tuned"]` of the report has the arguments to use: none, unless they beat the default.
    """
    if sum(bool(question.relevant) for question in bed.data.questions) < FOLDS:
        raise ValueError(f"Tuning needs at least {FOLDS} questions with a relevant passage.")
    combinations = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    options = {_as_arguments(combination): combination for combination in combinations}
    run = evaluate_retrieval(bed, ["default"], seeds, options)
    scores = run.records.pivot_table("ndcg", "question_id", "arm", sort=False)
    held_out = cross_validate(scores.to_numpy())
    gain = paired_difference(held_out, scores["default"])
    best = str(scores.mean().idxmax())
    tuned = options.get(best, {}) if gain.low > 0 else {}
    advice = "Use:" if tuned else "That is no clear gain, so keep the default:"
    parts = [
        "# Tuning",
        table({"settings": name, "nDCG@10": score} for name, score in scores.mean().items()),
        f"The best here is `{best}`. Chosen in {FOLDS} folds and scored on the questions held out, tuning "
        f"reaches {held_out.mean():.1f}: {gain} against the default, with its 95% interval. {advice}",
        f"```python\nLDARetriever.from_defaults({f'index, {best}' if tuned else 'index'})\n```",
    ]
    return Report(
        "\n\n".join(parts), run.records, run.settings | {"tuned": tuned}, {"tuning": run.figures["ndcg"]}
    )


def cross_validate(scores: np.ndarray) -> np.ndarray:
    """From questions × settings, each question's score under the setting that the other folds prefer."""
    folds = np.random.default_rng(0).permutation(len(scores)) % FOLDS
    preferred = np.array([scores[folds != fold].mean(axis=0).argmax() for fold in range(FOLDS)])
    return np.asarray(scores[np.arange(len(scores)), preferred[folds]])


def _as_arguments(options: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in options.items())
