"""Open-domain question answering: each arm retrieves k passages, and the reader answers from them."""

import math
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

import pandas as pd
from llama_index.core.retrievers import BaseRetriever
from tqdm import tqdm

from llama_index_lda.evaluation.arms import Options, arm_options, build_arm
from llama_index_lda.evaluation.figures import qa_figure
from llama_index_lda.evaluation.metrics import exact_match, token_f1
from llama_index_lda.evaluation.reading import CachedReader, Reading
from llama_index_lda.evaluation.report import INTERVALS, Report, difference, literal, number, table
from llama_index_lda.evaluation.testbed import Testbed, timed_search
from llama_index_lda.reader import Reader

QA_ARMS = ("dense", "cosine", "default")
GOLD = "gold"


def evaluate_qa(
    bed: Testbed,
    arms: Sequence[str] = QA_ARMS,
    ks: Sequence[int] = (1, 3, 10),
    reader: Reader | None = None,
    seed: int = 1,
    timed: int = 10,
    options: Options | None = None,
) -> Report:
    """Score each arm at each k, and time its first `timed` questions without the cache.

    The arms are those of `evaluate_retrieval`, and "gold", which reads a passage known to be relevant.
    The reader may abstain if any question has no answer.
    """
    chosen = arm_options([name for name in arms if name != GOLD], options)
    ks = sorted(set(ks))
    if not (chosen or arms) or not ks or ks[0] < 1 or timed < 0:
        raise ValueError("Name at least one arm and one k. Each k must be 1 or more, and timed 0 or more.")
    if any(question.answers is None for question in bed.data.questions):
        raise ValueError(
            f"Not every question of {bed.data.name} has answers. Add metadata.answers to its queries, "
            "or evaluate retrieval instead."
        )
    cached = CachedReader(reader or Reader(), bed.cache)
    abstain = not all(question.answers for question in bed.data.questions)
    runs = [(GOLD, 1)] * (GOLD in arms) + [(name, k) for name in chosen for k in ks]
    searches = {
        (name, k): _search(bed, None if name == GOLD else build_arm(bed, name, k, seed, chosen[name]), timed)
        for name, k in tqdm(runs, "Searching", leave=False, disable=not bed.show_progress)
    }
    records = pd.DataFrame(_answer(bed, cached, searches, abstain))
    settings = {"arms": chosen, "k": ks, "seed": seed, "timed": timed, "abstain": abstain}
    settings |= bed.settings | {"reader": cached.settings}
    return Report(_describe(bed, records, abstain), records, settings, {"f1": qa_figure(records)})


# Each question's ranking, and the seconds that the first few take with their embedding.
_Search = tuple[list[list[str]], list[float]]


def _search(bed: Testbed, retriever: BaseRetriever | None, timed: int) -> _Search:
    questions = bed.data.questions
    if retriever is None:
        own = map(bed.data.own_passage, questions)
        return [[passage.id] if passage else [] for passage in own], [0.0] * len(questions[:timed])
    rankings = [ranking for ranking, _ in timed_search(retriever, bed.queries(questions))]
    texts = [question.text for question in questions[:timed]]
    return rankings, [seconds for _, seconds in timed_search(retriever, texts)]


def _answer(
    bed: Testbed, reader: CachedReader, searches: dict[tuple[str, int], _Search], abstain: bool
) -> Iterator[dict[str, Any]]:
    questions = bed.data.questions
    readings = {
        run: [
            Reading(question.text, [bed.passages[passage].text for passage in ranking])
            for question, ranking in zip(questions, rankings, strict=True)
        ]
        for run, (rankings, _) in searches.items()
    }
    # All in one call, so that the time left is that of the whole run.
    answers = iter(reader.answers([reading for run in readings.values() for reading in run], abstain))
    for (name, k), (rankings, searching) in searches.items():
        reading = reader.seconds(readings[name, k][: len(searching)])
        totals = map(sum, zip(searching, reading, strict=True))
        for question, ranking, seconds in zip_longest(questions, rankings, totals):
            answer = next(answers)
            passage = bed.passages[ranking[answer.passage]] if answer.text else None
            yield {
                "arm": name,
                "k": k,
                "question_id": question.id,
                "question": question.text,
                "expected": question.answers,
                "answer": answer.text,
                "passage": passage and passage.id,
                "source": passage and passage.source,
                "em": 100 * exact_match(answer.text, question.answers or ()),
                "f1": 100 * token_f1(answer.text, question.answers or ()),
                "passages": len(ranking),
                "seconds": math.nan if seconds is None else seconds,
            }


def _describe(bed: Testbed, records: pd.DataFrame, abstain: bool) -> str:
    runs = dict(iter(records.groupby(["arm", "k"], sort=False)))
    scores, savings = [], []
    for (name, k), rows in runs.items():
        row = {"arm": literal(name), "k": k, "EM": rows.em.mean(), "F1": rows.f1.mean()}
        if name != "dense" and ("dense", k) in runs:
            row["F1 less dense's"] = difference(rows, runs["dense", k], "f1")
        if abstain:
            row["F1, answerable"] = rows[rows.expected.map(bool)].f1.mean()
        scores.append(
            row | {"passages read": rows.passages.mean(), "seconds": number(rows.seconds.mean(), 2)}
        )
        more = min((other for arm, other in runs if arm == "dense" and other > k), default=None)
        if more and name not in ("dense", GOLD):
            gain = difference(rows, runs["dense", more], "f1")
            savings.append({"arm": literal(name), "its k": k, "dense's k": more, "F1 less dense's": gain})
    parts = [
        f"# Question answering on {literal(bed.data.name)}",
        f"{len(bed.data.questions):,} questions over {len(bed.passages):,} passages, each read alone. "
        f"The reader {'may abstain' if abstain else 'never abstains'}. {INTERVALS} "
        "Seconds are for one question: embedding, search and uncached reading.",
        table(scores),
    ]
    return "\n\n".join(parts + ["With fewer passages than dense search:", table(savings)] * bool(savings))
