import numpy as np
import pytest

from llama_index_lda.embedding import load_embedding
from llama_index_lda.reader import LONGEST_ANSWER, Reader, _best_span

QUESTION = "Who built the lighthouse?"
LIGHTHOUSE = "The lighthouse 🌊 at Skerry Point was built by Zoë Lindqvist in 1874."
BREAD = "Bread rises because yeast turns sugar into gas."


@pytest.fixture(scope="module")
def reader():
    return Reader()


def test_answer_points_into_its_passage(reader):
    passages = [BREAD, "", LIGHTHOUSE]
    answer = reader.answer(QUESTION, passages)
    assert (answer.text, answer.passage) == ("Zoë Lindqvist", 2)
    assert LIGHTHOUSE[answer.start : answer.end] == answer.text
    assert answer.score > 0


def test_abstains_only_when_allowed(reader):
    assert reader.answer(QUESTION, [BREAD], abstain=True).text == ""
    assert reader.answer(QUESTION, [BREAD]).text != ""
    assert reader.answer(QUESTION, [LIGHTHOUSE], abstain=True).text == "Zoë Lindqvist"


def test_finds_an_answer_several_windows_in(reader):
    passage = f"{BREAD} " * 110 + LIGHTHOUSE
    answer = reader.answer(QUESTION, [passage])
    assert answer.text == passage[answer.start : answer.end] == "Zoë Lindqvist"


def test_a_question_longer_than_the_window_is_cut(reader):
    assert reader.answer(QUESTION + " Please say." * 400, [LIGHTHOUSE]).text in LIGHTHOUSE


def test_blank_passages_have_no_answer(reader):
    assert reader.answer(QUESTION, ["", " \n "]).text == ""


def test_default_precision_and_batching_agree_with_float32_alone(reader):
    pairs = [(QUESTION, LIGHTHOUSE), ("When was the lighthouse built?", LIGHTHOUSE), ("What rises?", BREAD)]
    exact = Reader(precision="float32")
    for pair, answer in zip(pairs, reader.read(pairs), strict=True):
        (expected,) = exact.read([pair])
        assert answer.text == expected.text
        assert answer.score == pytest.approx(expected.score, abs=0.5)


@pytest.mark.parametrize("seed", range(5))
def test_span_decoding_equals_trying_every_span(seed):
    logits = np.random.default_rng(seed).normal(size=(2, 90))
    parts = [None] + [0] * 8 + [None] + [1] * 79 + [None]
    score, start, last = max(
        (logits[0, i] + logits[1, j], i, j)
        for i in range(10, 89)
        for j in range(i, min(i + LONGEST_ANSWER, 89))
    )
    answer = _best_span("x" * 90, logits, [(i, i + 1) for i in range(90)], parts)
    assert (answer.start, answer.end) == (start, last + 1)
    assert answer.score == pytest.approx(score - logits[0, 0] - logits[1, 0])


def test_bad_arguments_are_named(reader):
    with pytest.raises(ValueError, match="precision"):
        Reader(precision="int4")
    for passages in ([], LIGHTHOUSE):
        with pytest.raises(ValueError, match="list of one or more"):
            reader.answer(QUESTION, passages)


@pytest.mark.parametrize(
    ("model", "prefixed"), [("intfloat/e5-small-v2", True), ("sentence-transformers/all-MiniLM-L6-v2", False)]
)
def test_only_e5_embeds_questions_and_passages_differently(model, prefixed):
    embedding = load_embedding(model)
    cosine = np.dot(embedding.get_query_embedding(BREAD), embedding.get_text_embedding(BREAD))
    assert (cosine < 0.999) == prefixed
