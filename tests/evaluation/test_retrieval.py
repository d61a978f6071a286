from dataclasses import replace

import numpy as np
import pytest

from llama_index_lda import LDARetriever
from llama_index_lda.evaluation import ARMS, Question, Testbed, evaluate_retrieval, tune
from llama_index_lda.evaluation.arms import UNSEEDED
from tests.evaluation.samples import FILLER


@pytest.fixture(scope="module")
def records(bed):
    return evaluate_retrieval(bed, seeds=(1, 2)).records


def test_every_arm_runs_and_only_those_that_fit_run_for_each_seed(records):
    assert records.groupby("arm").seed.nunique().to_dict() == {
        arm: 1 if arm in UNSEEDED else 2 for arm in ARMS
    }
    assert (records[records.question_id == "q0"].ndcg == 100).all()


def test_dense_is_exact_search(bed, records):
    similarities = np.array([query.embedding for query in bed.queries(bed.data.questions)]) @ bed.vectors.T
    expected = [[f"p{row}" for row in rows] for rows in np.argsort(-similarities)[:, :10]]
    assert records[records.arm == "dense"].ranking.tolist() == expected


def test_default_is_the_public_retriever(bed, records):
    retriever = LDARetriever.from_defaults(bed.index, similarity_top_k=10, seed=2)
    expected = [
        [hit.node_id for hit in retriever.retrieve(query)] for query in bed.queries(bed.data.questions)
    ]
    assert records.query("arm == 'default' and seed == 2").ranking.tolist() == expected


def test_halves_paraphrases_and_share_searched(records):
    dense = records[records.arm == "dense"]
    assert dense.half.tolist() == ["even", "odd"] * 3
    assert dense.no_shared_word.tolist() == [0, 0, 0, 0, 0, 1]
    searched = records[records.question_id == "q0"].groupby("arm").searched.mean()
    assert (searched["dense"], searched["bm25"]) == (100, 0)
    assert searched[["cosine", "nmf", "lsa"]].between(1, 50).all()


def test_options_add_an_arm(bed):
    report = evaluate_retrieval(bed, ["dense"], options={"a|b": {"method": "cosine", "threshold": 0.0}})
    dense, unfiltered = (rows.ranking.tolist() for _, rows in report.records.groupby("arm", sort=False))
    assert unfiltered == dense
    assert r"| a\|b | 100.0 | +0.0 [+0.0, +0.0] |" in report.markdown


def test_tuning_keeps_the_default_without_a_clear_gain(bed):
    report = tune(bed, {"lexical_weight": (0.5, 2.0)})
    assert report.settings["tuned"] == {}
    assert "LDARetriever.from_defaults(index)" in report.markdown


def test_tuning_prints_settings_that_help(bed, cache_dir):
    # With dense search's own order as the truth, words can only do harm.
    asked = [Question(text, f"{text} Who rehearses at Holm?") for text in FILLER]
    dense = bed.index.as_retriever(similarity_top_k=10)
    questions = [
        replace(question, relevant={hit.node_id: 10 - rank for rank, hit in enumerate(dense.retrieve(query))})
        for question, query in zip(asked, bed.queries(asked), strict=True)
    ]
    misleading = Testbed(replace(bed.data, questions=questions), cache=cache_dir)
    report = tune(misleading, {"lexical_weight": (0.0,)})
    assert report.settings["tuned"] == {"lexical_weight": 0.0}
    assert "LDARetriever.from_defaults(index, lexical_weight=0.0)" in report.markdown


def test_mistakes_are_named(bed):
    with pytest.raises(ValueError, match="no arm named 'bm26'"):
        evaluate_retrieval(bed, ["bm26"])
    with pytest.raises(TypeError, match="Did you mean 'lexical_weight'"):
        evaluate_retrieval(bed, [], options={"mine": {"lexical_wieght": 1}})
