import csv
import json
import re
from pathlib import Path
from pydoc_data.topics import topics

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[1] / "notebooks"
each_notebook = pytest.mark.parametrize("file", sorted(FOLDER.glob("*.ipynb")), ids=lambda file: file.stem)


def small_parameters(folder):
    """A few sections of the Python reference stand in for the documents, SQuAD and dolly."""
    (folder / "documents").mkdir()
    for name in ("assert", "break", "continue", "lambda", "pass", "raise", "shifting"):
        (folder / "documents" / f"{name}.txt").write_text(topics[name], "utf-8")
    asked = {
        "break": ("What does break terminate?", "the nearest enclosing loop"),
        "lambda": ("What can a lambda not contain?", "statements or annotations"),
    }
    with (folder / "questions.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([("question", "answer"), *asked.values()])
    tables = {
        "squad": [{"context": topics[name], "question": q, "answer": a} for name, (q, a) in asked.items()],
        "dolly": [{"context": topics["naming"]}],
    }
    for name, rows in tables.items():
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return {
        "DOCUMENTS": str(folder / "documents"),
        "QUESTIONS": str(folder / "questions.csv"),
        "SQUAD": str(folder / "squad.jsonl"),
        "DOLLY": str(folder / "dolly.jsonl"),
        "QUESTIONS_PER_SEED": 1,
        "CHUNKS": 12,
        "CACHE": str(folder / "cache"),
    }


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def pictures(notebook):
    return sum("image/png" in output.get("data", {}) for output in outputs(notebook))


@pytest.mark.notebook
@each_notebook
def test_it_runs_at_a_small_size_and_draws_its_pictures(file, tmp_path):
    notebook = nbformat.read(file, as_version=4)
    committed = pictures(notebook)
    for cell in notebook.cells:
        if "parameters" in cell.metadata.get("tags", []):
            cell.source += f"\nglobals().update({small_parameters(tmp_path)!r})"
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": FOLDER}}).execute()
    assert pictures(notebook) == committed > 0


@each_notebook
def test_it_is_committed_with_the_clean_outputs_of_one_run(file):
    notebook = nbformat.read(file, as_version=4)
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))
    for output in outputs(notebook):
        assert output.output_type != "error"
        assert output.get("name") != "stderr"
        texts = [text for kind, text in output.get("data", {}).items() if kind.startswith("text/")]
        assert not re.search(r"(?<![\w<.])/\w+/\w+/", " ".join([output.get("text", ""), *texts]))
