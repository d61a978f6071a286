import json

import pytest

from llama_index_lda import cli
from llama_index_lda.cli.evaluate import _ARMS
from llama_index_lda.evaluation import ARMS


@pytest.fixture
def run(tmp_path, cache_dir, capsys):
    def run(*arguments):
        code = cli.run(["eval", *map(str, arguments), "--out", str(tmp_path), "--cache-dir", str(cache_dir)])
        return code, *capsys.readouterr()

    return run


def test_retrieval_saves_one_folder_and_can_be_run_again(run, data, tmp_path):
    for limit in (6, 5):
        code, out, _ = run(
            "retrieval", data / "facts", "--arms", "bm25", "default", "--limit", limit, "--tune"
        )
    assert code == 0
    assert "LDARetriever.from_defaults(index" in out
    assert out.partition("# Tuning")[0].strip() in (tmp_path / "report.md").read_text()
    assert len((tmp_path / "per-question.jsonl").read_text().splitlines()) == 10
    assert (tmp_path / "ndcg.png").read_bytes().startswith(b"\x89PNG")
    about = json.loads((tmp_path / "evaluation.json").read_text())
    assert (about["settings"]["questions"], list(about["settings"]["arms"])) == (5, ["bm25", "default"])
    assert "torch" in about["versions"]


def test_qa_on_own_documents(run, tmp_path, tmp_path_factory):
    folder = tmp_path_factory.mktemp("documents")
    (folder / "lease.txt").write_text("The lease ends in March.")
    (folder / "q.csv").write_text("question,answer\nWhen does the lease end?,March\n")
    assert run("qa", folder, "--questions", folder / "q.csv", "--quick", "--arms", "default")[0] == 0
    records = list(map(json.loads, (tmp_path / "per-question.jsonl").read_text().splitlines()))
    assert [(row["answer"], row["source"]) for row in records] == [("March", "lease.txt")] * 3


def test_thesis_concatenates_and_times(run, data, tmp_path):
    sizes = [
        "--limit=1",
        "--control-limit=0",
        "--grid-limit=0",
        "--compare-limit=0",
        "--max-chunks=3",
        "--timed=1",
    ]
    code, out, _ = run("thesis", "--squad", data / "squad.jsonl", "--dolly", data / "dolly.jsonl", *sizes)
    assert code == 0
    assert "3 chunks. The reader sees the paragraph and the chunks concatenated" in out
    records = list(map(json.loads, (tmp_path / "per-question.jsonl").read_text().splitlines()))
    assert [row["seconds"] is not None for row in records] == [True] * 18


def test_a_folder_with_other_files_is_left_alone(run, data, tmp_path):
    (tmp_path / "report.md").write_text("mine")
    code, _, error = run("retrieval", data / "facts")
    assert (code, (tmp_path / "report.md").read_text()) == (1, "mine")
    assert "Name a new folder" in error


def test_help_lists_the_arms_that_exist():
    assert tuple(_ARMS.split(", ")) == ARMS
