import pytest

from llama_index_lda.evaluation import Dataset, Question, Testbed, evaluate_qa, load_dataset


def test_answers_come_with_their_passage_and_only_the_first_are_timed(bed, reader):
    report = evaluate_qa(bed, ["dense", "default"], (1, 2), reader, timed=1)
    for (_, k), rows in report.records.groupby(["arm", "k"]):
        assert rows.passage.tolist()[:5] == [f"p{n}" for n in range(5)]
        assert rows.answer.tolist()[:2] == ["1874", "rye bread"]
        assert rows.f1.tolist()[:2] == [100, 100]
        assert (rows.passages == k).all()
        assert rows.seconds.notna().tolist() == [True] + [False] * 5
    assert "| default | 1 | 2 |" in report.markdown


def test_the_reader_abstains_where_questions_may_have_no_answer(data, cache_dir, reader):
    squad = Testbed(load_dataset(data / "squad.jsonl"), cache=cache_dir)
    records = evaluate_qa(squad, ["gold"], reader=reader, timed=0).records
    assert records.answer.tolist() == ["", "1874", "rye bread"]
    assert records.source.tolist() == [None, "Fact 0", "Fact 2"]
    assert records.em.tolist() == [100] * 3


def test_questions_without_answers_are_refused(bed, cache_dir):
    unanswered = Testbed(Dataset("notes", bed.data.passages, [Question("1", "Why?")]), cache=cache_dir)
    with pytest.raises(ValueError, match="evaluate retrieval instead"):
        evaluate_qa(unanswered)
