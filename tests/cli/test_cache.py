import os
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from llama_index_lda.cli.cache import open_corpus
from tests.cli.models import load_embedding_once

LEASE = "When does the lease end?"


@pytest.fixture
def embedded(monkeypatch):
    """The texts that the real model has been given."""
    model, texts = load_embedding_once(), []
    embed = type(model)._get_text_embeddings
    monkeypatch.setattr(
        type(model), "_get_text_embeddings", lambda self, batch: texts.extend(batch) or embed(self, batch)
    )
    return texts


def saved_at(tmp_path):
    [seal] = tmp_path.glob("cache/*/index/checksums.json")
    return seal.stat().st_mtime_ns


def test_a_second_question_reuses_the_index(ask, office, embedded, tmp_path, monkeypatch):
    first = ask(office, LEASE)
    saved = saved_at(tmp_path)
    monkeypatch.chdir(office)
    assert ask(".", LEASE) == first
    assert (len(embedded), saved_at(tmp_path)) == (5, saved)


def test_only_changed_files_are_embedded_again(ask, office, embedded):
    ask(office, LEASE)
    embedded.clear()
    lease = office / "lease.txt"
    before = lease.stat()
    lease.write_bytes(lease.read_bytes().replace(b"2031", b"2044"))
    os.utime(lease, ns=(before.st_atime_ns, before.st_mtime_ns))
    (office / "kitchen.md").unlink()
    (office / "travel.pdf").rename(office / "trips.pdf")

    result = ask(office, LEASE, "-k", 10)
    assert result["answer"] == "30 June 2044"
    assert {passage["file"] for passage in result["passages"]} == {"lease.txt", "trips.pdf", "network.docx"}
    assert list(result["skipped"]) == ["broken.pdf"]
    assert len(embedded) == 1


def test_an_updated_index_is_the_one_that_a_first_reading_builds(office, tmp_path):
    model = load_embedding_once()
    open_corpus(office, model, tmp_path / "cache")
    (office / "a-new-file.txt").write_text("The lease can be renewed.")
    updated, fresh = (open_corpus(office, model, tmp_path / name) for name in ("cache", "other"))
    assert list(updated.topic_index.node_ids) == list(fresh.topic_index.node_ids)
    np.testing.assert_array_equal(updated.topic_index.doc_topic, fresh.topic_index.doc_topic)
    vectors = [corpus.index.vector_store.client.reconstruct_n() for corpus in (updated, fresh)]
    np.testing.assert_allclose(*vectors, atol=0.01)


@pytest.mark.parametrize("name", ["checksums.json", "vectors/docstore.json", "topics/*"])
def test_a_damaged_index_is_built_again(ask, office, tmp_path, name):
    first = ask(office, LEASE)
    next(tmp_path.glob(f"cache/*/index/{name}")).write_bytes(b"\xff{")
    assert ask(office, LEASE) == first


def test_runs_at_the_same_time_build_one_index(office, embedded, tmp_path):
    with ThreadPoolExecutor(3) as pool:
        corpora = list(
            pool.map(lambda _: open_corpus(office, load_embedding_once(), tmp_path / "cache"), range(3))
        )
    assert [len(corpus.topic_index) for corpus in corpora] == [5, 5, 5]
    assert len(embedded) == 5


def test_a_cache_among_the_documents_is_private_and_is_not_read(office):
    for _ in range(2):
        corpus = open_corpus(office, load_embedding_once(), office / "cache")
    assert len(corpus.stamps) == 5
    [folder] = (office / "cache").iterdir()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
