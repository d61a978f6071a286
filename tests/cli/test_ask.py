import pytest

from llama_index_lda.cli.ask import EXAMPLE

LEASE = "When does the lease end?"


@pytest.mark.parametrize(
    ("question", "answer", "source"),
    [
        (LEASE, "30 June 2031", "lease.txt"),
        ("When is the coffee machine descaled?", "Friday", "kitchen.md"),
        ("How much may a hotel cost?", "140 euros", "travel.pdf, page 2"),
        ("What is the wireless network called?", "Aurora", "network.docx"),
    ],
)
def test_it_answers_from_each_format(ask, office, question, answer, source):
    result = ask(office, question)
    assert answer in result["answer"]
    assert result["source"] == source
    span = result["span"]
    quoted = result["passages"][span["passage"]]["text"][span["start"] : span["end"]]
    assert quoted.split() == result["answer"].split()
    assert (result["total"], len(result["passages"])) == (5, 3)
    assert list(result["skipped"]) == ["broken.pdf"]


def test_the_text_has_the_answer_its_passage_its_source_and_topics(command, office, tmp_path):
    result = command("ask", office, LEASE, "--cache-dir", tmp_path / "cache")
    assert result.out.splitlines()[:4] == [
        "30 June 2031",
        "",
        "From lease.txt:",
        "    The office is in Zürich.",
    ]
    assert "Topics of the question:" in result.out
    assert "skipped broken.pdf: it is damaged" in result.err
    assert "broken" not in result.out


def test_a_question_that_the_files_do_not_answer_is_not_given_a_sure_answer(command, ask, office, tmp_path):
    question = "Who painted the Mona Lisa?"
    assert ask(office, question)["answer"] is None
    assert command("ask", office, question, "--cache-dir", tmp_path / "cache").out.startswith(
        "No sure answer"
    )


@pytest.mark.parametrize(
    "question",
    ["lease", "what is it?", "xyzzy plugh", "🙂", "caf\udce9?", f"{LEASE} " * 1000],
    ids=["one-word", "stop-words", "unknown-words", "emoji", "not-utf-8", "ten-pages"],
)
def test_any_question_gets_k_passages(ask, office, question):
    assert len(ask(office, question, "-k", 2)["passages"]) == 2


def test_one_file_of_one_passage_with_k_larger_than_that(ask, office):
    result = ask(office / "lease.txt", LEASE, "-k", 100)
    assert (result["answer"], len(result["passages"])) == ("30 June 2031", 1)


def test_files_with_no_words_or_the_same_text(ask, tmp_path):
    (tmp_path / "notes").mkdir()
    for name in "ab":
        (tmp_path / "notes" / name).write_text("🙂 ...", "utf-8")
    assert {passage["file"] for passage in ask(tmp_path / "notes", LEASE)["passages"]} == {"a", "b"}


def test_a_file_cannot_send_codes_to_the_terminal(command, tmp_path):
    file = tmp_path / "\x1b[2Jlog.txt"
    file.write_text("\x1b]0;title\x07The lease ends in \x1b[31mMay.")
    result = command("ask", file, LEASE, "--cache-dir", tmp_path / "cache")
    assert "May" in result.out
    assert not {"\x1b", "\x07"} & set(result.out)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing", LEASE], "no file or folder at missing"),
        (["empty", LEASE], "has no files"),
        (["office/broken.pdf", LEASE], "broken.pdf: it is damaged"),
        (["", LEASE], "PATH is empty"),
        (["office", " "], "question is empty"),
        ([], "question is empty"),
        (["office"], "is a path, not a question"),
        ([LEASE, "office"], "is a path, not a question"),
        (["office", *LEASE.split()], "put the question in quotes"),
        (["office", LEASE, "-k", "0"], "from 1 to 100"),
        (["office", LEASE, "--cache-dir", "office/lease.txt"], "Choose another folder with --cache-dir"),
    ],
)
def test_a_mistake_is_named_on_stderr(command, office, monkeypatch, arguments, cause):
    monkeypatch.chdir(office.parent)
    (office.parent / "empty").mkdir()
    result = command("ask", "--cache-dir", "cache", *arguments)
    assert result.status in (1, 2)
    assert result.out == ""
    assert cause in result.err


def test_with_no_path_it_answers_the_example_from_the_python_reference(command, tmp_path):
    result = command("ask", EXAMPLE, "--cache-dir", tmp_path)
    assert "when the function definition is executed" in result.out.splitlines()[0]
    assert "From pydoc_data.topics" in result.out
