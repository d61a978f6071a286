import numpy as np
import pytest

from llama_index_lda.evaluation.cache import Cache
from llama_index_lda.evaluation.data import ReadyVectors
from llama_index_lda.evaluation.reading import CachedReader, Reading
from llama_index_lda.evaluation.vectors import Embedder
from llama_index_lda.reader import Reader
from tests.evaluation.samples import FACTS


def test_a_stopped_run_resumes_and_new_settings_start_afresh(tmp_path):
    computed = []

    def fetch(settings, stop_at=None):
        def compute(batch):
            if stop_at in batch:
                raise KeyboardInterrupt
            computed.extend(batch)
            return [item.upper().encode() for item in batch]

        return Cache(tmp_path).fetch(settings, list("abacd"), compute, "Test", characters=1)

    with pytest.raises(KeyboardInterrupt):
        fetch("old", stop_at="c")
    assert fetch("old") == [b"A", b"B", b"A", b"C", b"D"]
    assert computed == list("abcd")
    fetch("new")
    assert computed == list("abcdabcd")


def test_a_damaged_cache_is_named(tmp_path):
    (tmp_path / "evaluation.sqlite").write_text("not a database" * 20)
    with pytest.raises(OSError, match="Delete it"):
        Cache(tmp_path).fetch(None, ["a"], list, "Test")


def test_readings_are_kept_apart_by_precision(tmp_path, reader):
    passage, question, _ = FACTS[0]
    other = Reader(precision={"float32": "bfloat16", "bfloat16": "float32"}[reader.precision])
    for each in (reader, other, reader):
        cached = CachedReader(each, Cache(tmp_path))
        assert cached.answers([Reading(question, [passage])]) == [each.answer(question, [passage])]


def test_ready_vectors_are_used_only_if_they_are_of_the_model(bed, tmp_path):
    texts = [passage.text for passage in bed.data.passages]
    rounded = np.round(127 * bed.vectors / abs(bed.vectors).max(axis=1, keepdims=True)).astype(np.int8)
    path = tmp_path / "corpus.npy"
    embedder = Embedder(bed.embedder.settings["model"], bed.cache, [ReadyVectors(path, texts, False)])

    np.save(path, rounded)
    expected = rounded / np.linalg.norm(rounded, axis=1, keepdims=True)
    np.testing.assert_allclose(embedder.embed(texts), expected, atol=1e-6)
    for wrong in (rounded[:, ::-1], rounded[::-1], rounded[:, :100], rounded[:-1], np.zeros_like(rounded)):
        np.save(path, wrong)
        np.testing.assert_array_equal(embedder.embed(texts), bed.vectors)
