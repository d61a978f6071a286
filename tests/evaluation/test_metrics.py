import random

import numpy as np
import pandas as pd
import pytest
import pytrec_eval
from scipy import stats
from torchmetrics.functional.text import squad

from llama_index_lda.evaluation import metrics
from llama_index_lda.evaluation.report import difference
from llama_index_lda.evaluation.tuning import cross_validate

WORDS = [
    "the",
    "A",
    "an",
    "Normans",
    "normans,",
    "1,000",
    "1000",
    "U.S.",
    "us",
    "Zoë",
    "re-use",
    "“x”",
    "them",
]


def test_answer_scores_equal_torchmetrics():
    generator = random.Random(0)

    def phrase(shortest):
        return " ".join(generator.choices(WORDS, k=generator.randint(shortest, 3)))

    seen = set()
    for _ in range(300):
        prediction = phrase(0) + generator.choice(["", " Rollo"])
        answers = [f"{phrase(0)} rollo" for _ in range(generator.randint(0, 3))]
        expected = squad(
            {"id": "1", "prediction_text": prediction}, {"id": "1", "answers": {"text": answers or [""]}}
        )
        em, f1 = metrics.exact_match(prediction, answers), metrics.token_f1(prediction, answers)
        assert (100 * em, 100 * f1) == pytest.approx((expected["exact_match"].item(), expected["f1"].item()))
        seen.add((bool(answers), em))
    assert len(seen) == 4


def test_ranking_scores_equal_trec_eval():
    generator = random.Random(0)
    passages = [f"p{number}" for number in range(40)]
    for _ in range(200):
        relevant = {p: generator.randint(1, 4) for p in generator.sample(passages, generator.randint(1, 15))}
        ranking = generator.sample(passages, generator.randint(1, 20))
        scorer = pytrec_eval.RelevanceEvaluator({"q": relevant}, {"ndcg_cut.10", "recall.10", "recip_rank"})
        expected = scorer.evaluate({"q": {p: -float(rank) for rank, p in enumerate(ranking[:10])}})["q"]
        assert metrics.ndcg(ranking, relevant) == pytest.approx(expected["ndcg_cut_10"])
        assert metrics.recall(ranking, relevant) == pytest.approx(expected["recall_10"])
        assert metrics.reciprocal_rank(ranking, relevant) == pytest.approx(expected["recip_rank"])


def test_interval_equals_scipys_paired_bootstrap():
    generator = np.random.default_rng(1)
    baseline = generator.normal(50, 30, 200)
    scores = baseline + generator.normal(1, 2, 200)
    expected = stats.bootstrap(
        (scores, baseline), lambda a, b, axis: (a - b).mean(axis), paired=True, method="percentile", rng=1
    )
    ours = metrics.paired_difference(scores, baseline)
    assert (ours.low, ours.high) == pytest.approx(tuple(expected.confidence_interval), abs=0.02)


def test_one_question_gives_no_interval():
    assert metrics.paired_difference([3], [1]) == (2, -np.inf, np.inf)


def test_records_are_paired_by_question_and_seeds_are_averaged():
    arm = pd.DataFrame({"question_id": ["a", "b", "a", "b"], "f1": [10, 95, 20, 95]})
    baseline = pd.DataFrame({"question_id": ["b", "a"], "f1": [90, 10]})
    assert difference(arm, baseline, "f1") == (5, 5, 5)


def test_cross_validation_finds_a_real_gain_and_none_in_noise():
    noise = np.random.default_rng(0).normal(size=(100, 2000))
    assert cross_validate(noise).mean() < 0.2 < noise.mean(axis=0).max()
    noise[:, 7] += 2
    assert (cross_validate(noise) == noise[:, 7]).all()
