"""How well each arm ranks the relevant passages."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
from llama_index.core.retrievers import BaseRetriever
from tqdm import tqdm

from llama_index_lda.evaluation.arms import (
    ARMS,
    FUSIONS,
    UNSEEDED,
    Options,
    arm_options,
    build_arm,
    vectors_scored,
)
from llama_index_lda.evaluation.figures import gains_figure
from llama_index_lda.evaluation.metrics import CUTOFF, ndcg, recall, reciprocal_rank
from llama_index_lda.evaluation.questions import Question
from llama_index_lda.evaluation.report import INTERVALS, Report, difference, literal, number, table
from llama_index_lda.evaluation.testbed import Testbed, timed_search


def evaluate_retrieval(
    bed: Testbed, arms: Sequence[str] = ARMS, seeds: Sequence[int] = (1,), options: Options | None = None
) -> Report:
    """Score the top 10 of each arm, once for each seed if it fits a model.

    `options` maps an arm's name to arguments of `LDARetriever.from_defaults`; a new name adds an arm.
    """
    chosen = arm_options(arms, options)
    if not chosen or not seeds:
        raise ValueError("Name at least one arm and one seed.")
    questions = [question for question in bed.data.questions if question.relevant]
    if not any(question.relevant.keys() & bed.passages.keys() for question in questions):
        raise ValueError(
            f"No question has a relevant passage in {bed.data.name}. Give judgements in qrels/test.tsv with "
            "the ids of the corpus and the queries, or answers that occur in the text word for word."
        )
    runs = [(name, seed) for name in chosen for seed in (seeds[:1] if name in UNSEEDED else seeds)]
    records = pd.DataFrame(
        {"arm": name, "seed": seed, **record}
        for name, seed in runs
        for record in _score(bed, build_arm(bed, name, CUTOFF, seed, chosen[name]), questions, name)
    )
    settings = bed.settings | {"arms": chosen, "seeds": list(seeds)}
    by_arm = dict(iter(records.groupby("arm", sort=False)))
    first = next(iter(by_arm))
    baseline = "dense" if "dense" in by_arm else first
    gains = {name: difference(rows, by_arm[baseline], "ndcg") for name, rows in by_arm.items()}
    figure = gains_figure(gains, f"nDCG@10 less that of {baseline}")
    return Report(_describe(bed, by_arm, baseline), records, settings, {"ndcg": figure})


def _score(
    bed: Testbed, retriever: BaseRetriever, questions: Sequence[Question], label: str
) -> Iterator[dict[str, Any]]:
    queries = bed.queries(questions)
    results = zip(questions, queries, timed_search(retriever, queries), strict=True)
    progress = tqdm(results, label, len(questions), leave=False, disable=not bed.show_progress)
    for position, (question, query, (ranking, seconds)) in enumerate(progress):
        words = set(bed.stems(question.text))
        found = [bed.passages[passage] for passage in ranking if passage in question.relevant]
        yield {
            "question_id": question.id,
            "question": question.text,
            "half": "odd" if position % 2 else "even",
            "ndcg": 100 * ndcg(ranking, question.relevant),
            "recall": 100 * recall(ranking, question.relevant),
            "mrr": 100 * reciprocal_rank(ranking, question.relevant),
            "no_shared_word": sum(words.isdisjoint(bed.stems(passage.text)) for passage in found),
            "searched": 100 * vectors_scored(bed, retriever, query) / len(bed.nodes),
            "ms": 1000 * seconds,
            "ranking": ranking,
        }


def _describe(bed: Testbed, by_arm: dict[str, pd.DataFrame], baseline: str) -> str:
    fusions = [name for name in FUSIONS if name in by_arm]
    peers = [baseline, *sorted(fusions, key=lambda name: by_arm[name].ndcg.mean())[-1:]]
    ranks, costs = [], []
    for name, rows in by_arm.items():
        by_seed = rows.groupby("seed").ndcg.mean()
        ranks.append(
            {"arm": literal(name), "nDCG@10": rows.ndcg.mean()}
            | {
                f"less {literal(peer)}": None if peer == name else difference(rows, by_arm[peer], "ndcg")
                for peer in peers
            }
            | {f"{half} half": rows[rows.half == half].ndcg.mean() for half in ("even", "odd")}
            | ({"seeds": f"{by_seed.min():.1f} to {by_seed.max():.1f}"} if len(by_seed) > 1 else {})
        )
        costs.append(
            {
                "arm": literal(name),
                "recall@10": rows.recall.mean(),
                "MRR@10": rows.mrr.mean(),
                "found with no shared word": rows.no_shared_word.sum() / len(by_seed),
                "% searched": rows.searched.mean(),
                "median ms": number(rows.ms.median(), 2),
            }
        )
    scored = by_arm[baseline].question_id.nunique()
    unjudged = len(bed.data.questions) - scored
    return "\n\n".join(
        [
            f"# Retrieval on {literal(bed.data.name)}",
            f"{scored:,} questions over {len(bed.nodes):,} passages. "
            + (f"Left out, for want of a relevant passage: {unjudged:,}. " if unjudged else "")
            + f"{INTERVALS} Times leave out embedding the question.",
            table(ranks),
            table(costs),
        ]
    )
