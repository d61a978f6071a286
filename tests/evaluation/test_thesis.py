import pandas as pd
import pytest

from llama_index_lda.evaluation import Passage, ThesisSettings, evaluate_thesis, load_dataset
from llama_index_lda.evaluation import thesis_plan as thesis
from llama_index_lda.evaluation.thesis_data import chunk
from llama_index_lda.evaluation.thesis_report import _best_cells, _claims


@pytest.fixture(scope="module")
def report(data, cache_dir, reader):
    settings = ThesisSettings(3, 2, 1, 1, timed=0, concatenate=False, sweeps=20)
    squad, dolly = load_dataset(data / "squad.jsonl"), load_dataset(data / "dolly.jsonl")
    return evaluate_thesis(squad, dolly, settings, reader, cache=cache_dir)


def test_the_report_has_the_published_figures_and_the_whole_grid(report):
    assert "| answerable | 99 | 30, 0.7, 100 | 83.2 / 69.5 / 90.9 |" in report.markdown
    assert "## The grid: 27 cells" in report.markdown
    assert "holds" not in report.markdown  # Two questions prove nothing.
    assert len(report.figures["sweep"].axes) == 3


def test_questions_with_no_answer_score_nothing_and_are_only_among_all(report):
    published = report.records[report.records.part == "published"]
    base = published[published.arm == thesis.BASE].groupby("sample").f1.mean()
    assert base.to_dict() == pytest.approx({"answerable": 100, "all": 200 / 3})


def test_controls_read_as_many_chunks_as_the_filter_kept(report):
    controls = report.records[report.records.part == "controls"]
    chunks = controls.pivot(index=["seed", "question_id"], columns="arm", values="chunks")
    assert (chunks[thesis.PLAIN] == 10).all()
    assert 0 < chunks[thesis.FILTERED].mean() < 10
    for arm in (thesis.AS_MANY, thesis.RANDOM, thesis.FILTERED_BLIND):
        assert chunks[arm].tolist() == chunks[thesis.FILTERED].tolist()
    f1 = controls.groupby("arm").f1.mean()
    assert (f1[thesis.PLAIN], f1[thesis.PLAIN_BLIND], f1[thesis.FILTERED_BLIND]) == (100, 0, 0)


def test_a_higher_threshold_passes_fewer_chunks(report):
    passed = report.records[report.records.part == "grid"].groupby("threshold").passed.mean()
    assert passed[0.3] > passed[0.5] > passed[0.7]


def test_the_best_cell_is_scored_on_the_seeds_that_did_not_choose_it():
    grid = pd.DataFrame(
        {"seed": seed, "arm": thesis.FILTERED, **cell._asdict(), "f1": 100 * (cell == lucky)}
        for seed, lucky in zip(thesis.SEEDS, thesis.GRID, strict=False)
        for cell in thesis.GRID
    )
    found = [(cell, own.f1.tolist(), other.f1.tolist()) for _, cell, own, other in _best_cells(grid)]
    assert found == [(cell, [100], [0, 0]) for cell in thesis.GRID[:3]]


@pytest.mark.parametrize(
    ("gains", "verdict"), [((1, 3), "holds"), ((-1, -3), "the reverse holds"), ((-9, 10), "not shown")]
)
def test_verdicts_follow_the_interval(gains, verdict):
    published = pd.DataFrame(
        {"sample": "answerable", "arm": arm, "question_id": n, "seconds": None}
        | {"f1": 50 + gains[n % 2] * (arm == thesis.FILTERED)}
        for arm in thesis.ARMS
        for n in range(30)
    )
    assert next(_claims({"published": published}))["verdict"] == verdict


def test_chunks_end_at_white_space_and_are_not_repeated():
    passages = [Passage("a", "one two\nthree well-known"), Passage("b", "one two")]
    assert [piece.text for piece in chunk(passages, 11)] == ["one two", "three", "well-known"]
