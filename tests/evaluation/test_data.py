import gzip
import json
import shutil

import datasets
import pytest

from llama_index_lda.evaluation import load_dataset
from llama_index_lda.evaluation.questions import parse_questions
from llama_index_lda.evaluation.rows import read_rows
from tests.evaluation.samples import FACTS, FILLER

CSV = 'question,answer\nWho?,Zoë\n"Where, then?",1.50\n'
JSONL = '{"question": "Who?", "answers": ["Zoë"]}\n{"question": "Where, then?", "answer": 1.50}\n'


def questions_in(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [(question.text, question.answers) for question in parse_questions(read_rows(tmp_path / name))]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.csv", CSV),
        ("q.CSV", "\ufeff" + CSV.replace("\n", "\r\n\r\n")),
        ("q.csv", CSV.replace("\n", "\r")),
        ("q.csv", CSV.encode("utf-16")),
        ("q.csv", "Answer ; Question;;\nZoë;Who?;;\n;;;\n1.50;Where, then?;;"),
        ("q.csv", CSV + CSV),
        ("q.tsv", "question\tanswer\nWho?\tZoë\nWhere, then?\t1.50\n"),
        ("q.jsonl", JSONL),
        ("q.jsonl", "\ufeff" + JSONL.replace("\n", "\r\n\r\n").replace("question", "Question")),
        ("q.jsonl.gz", gzip.compress(JSONL.encode(), mtime=0)),
    ],
    ids=lambda value: value if isinstance(value, str) and value.startswith("q.") else "",
)
def test_questions_as_people_save_them(tmp_path, name, content):
    assert questions_in(tmp_path, name, content) == [("Who?", ("Zoë",)), ("Where, then?", ("1.50",))]


def test_ways_to_give_several_answers_or_none(tmp_path):
    content = 'question,answer 1,answer 2\nA?,x,y\nB?,"[""x"", ""y""]"\nC?,x\nC?,y\nD?,[]\n'
    assert [answers for _, answers in questions_in(tmp_path, "q.csv", content)] == [("x", "y")] * 3 + [()]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.csv", "", "no rows"),
        ("q.csv", CSV.encode("cp1252"), "not UTF-8"),
        ("q.csv", "question,answer\nWhere, then?,here\n", "line 2 has 3 cells"),
        ("q.csv", "question,answer\nWho?,\n", "line 2 has an empty answer"),
        ("q.csv", 'question,answer\n"Who?,Zoë\n', "double quotes"),
        ("q.csv", "prompt,answer\nWho?,Zoë\n", "no 'question'"),
        ("q.jsonl", JSONL[:-5], "line 2 is not JSON"),
        ("q.jsonl.gz", gzip.compress(JSONL.encode(), mtime=0)[:-9], "cut short"),
        ("q.xlsx", "PK", "not a .jsonl, .csv or .tsv"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.startswith("q.") else "",
)
def test_bad_questions_are_refused_by_name(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=message):
        questions_in(tmp_path, name, content)


def test_squad_rows_keep_their_paragraph_and_dolly_rows_their_context(data):
    squad = load_dataset(data / "squad.jsonl")
    assert [question.answers for question in squad.questions] == [(), ("1874",), ("rye bread",)]
    assert [squad.own_passage(q).text for q in squad.questions] == [FACTS[n][0] for n in (0, 0, 1)]
    assert [passage.text for passage in load_dataset(data / "dolly.jsonl").passages] == FILLER


def test_added_passages_are_never_relevant_even_with_the_same_ids(data):
    both = load_dataset(data / "facts", add=[data / "facts"], limit=2)
    assert len(both.by_id) == 2 * (len(FACTS) + len(FILLER))
    assert [question.relevant for question in both.questions] == [{"p0": 1}, {"p1": 1}]


def test_a_cut_corpus_keeps_the_relevant_passages(data):
    cut = load_dataset(data / "facts", limit=3, shuffle=1).cut_to(5)
    assert len(cut.passages) == 5
    assert all(map(cut.own_passage, cut.questions))


def test_own_documents_are_relevant_where_they_hold_the_whole_answer(tmp_path):
    (tmp_path / "a.txt").write_text("It sells RYE\nbread.")
    (tmp_path / "b.txt").write_text("It sells rye breadsticks, and bread.")
    (tmp_path / "q.csv").write_text("question,answer\nWhat does it sell?,rye bread\nWho?,nobody\n")
    own = load_dataset(tmp_path, questions=tmp_path / "q.csv")
    assert [passage.source for passage in own.passages] == ["a.txt", "b.txt"]
    assert [question.relevant for question in own.questions] == [{"a.txt#0": 1}, {}]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A folder that `datasets` reads in place of the hub."""
    load = datasets.load_dataset

    def from_folder(name, config, split):
        file = tmp_path / name / f"{config or 'default'}-{split}.jsonl"
        return load("json", data_files=str(file), split="train", cache_dir=str(tmp_path / "cache"))

    def publish(name, config, split, rows):
        (tmp_path / name).mkdir(parents=True, exist_ok=True)
        (tmp_path / name / f"{config}-{split}.jsonl").write_text("\n".join(map(json.dumps, rows)))

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets, "load_dataset", from_folder)
    return publish


def test_hub_names_give_what_local_copies_give(data, hub):
    def rows(name):
        return [row.fields for row in read_rows(data / name)]

    hub("rajpurkar/squad_v2", "default", "validation", rows("squad.jsonl"))
    hub("BeIR/facts", "corpus", "corpus", rows("facts/corpus.jsonl"))
    hub("BeIR/facts", "queries", "queries", rows("facts/queries.jsonl"))
    hub("BeIR/facts-qrels", "default", "test", rows("facts/qrels/test.tsv"))
    for name, path in (("rajpurkar/squad_v2", "squad.jsonl"), ("BeIR/facts", "facts")):
        remote, local = load_dataset(name), load_dataset(data / path)
        assert [(q.text, q.answers, remote.own_passage(q).text) for q in remote.questions] == [
            (q.text, q.answers, local.own_passage(q).text) for q in local.questions
        ]


def test_trivia_qa_brings_its_aliases(data, hub):
    row = {"question": "When?", "answer": {"value": "midday", "aliases": ["noon"]}}
    hub("mandarjoshi/trivia_qa", "rc.nocontext", "validation", [row])
    (question,) = load_dataset(data / "facts", questions="mandarjoshi/trivia_qa").questions
    assert (question.answers, question.relevant) == (("midday", "noon"), {"p5": 1})


def test_a_repeated_passage_id_and_a_missing_file_are_named(data, tmp_path):
    corpus = shutil.copytree(data / "facts", tmp_path / "facts") / "corpus.jsonl"
    corpus.write_text(corpus.read_text() * 2)
    with pytest.raises(ValueError, match="two passages with the id 'p0'"):
        load_dataset(corpus.parent)
    with pytest.raises(FileNotFoundError, match="no file or folder at"):
        load_dataset(tmp_path / "missing.jsonl")
