"""A topic index that changes, alone and under load. The stores' own suite has each kind of write."""

import asyncio
import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from llama_index.core import StorageContext

from llama_index_lda import LDARetriever, TopicIndex
from llama_index_lda.topic_index import model
from tests.core.apps import ids, index_of, outcome, retriever_of
from tests.stores.corpus import FIT, QUESTIONS, id_of, make_node, make_nodes


def word_counts(topics):
    words, counts = topics.words, topics.counts
    return {
        node_id: {words[word]: count for word, count in zip(row.indices, row.data, strict=True)}
        for node_id, row in zip(topics.node_ids, counts, strict=True)
    }


@pytest.mark.parametrize("seed", range(3))
def test_any_run_of_changes_leaves_what_a_fresh_fit_would_count(nodes, seed):
    random, held = np.random.default_rng(seed), {node.node_id: node for node in nodes[:40]}
    topics = TopicIndex.from_nodes(held.values(), **FIT)
    for step in range(30):
        chosen = [id_of(number) for number in random.integers(60, size=4)]
        if step % 10 == 5:
            topics.refit()
        elif random.random() < 0.4:
            topics.remove(chosen)
            held = {node_id: node for node_id, node in held.items() if node_id not in chosen}
        else:
            changed = [make_node(node_id, f"comet new{step} new{random.integers(9)}") for node_id in chosen]
            topics.add(changed)
            held |= {node.node_id: node for node in changed}
    assert word_counts(topics) == word_counts(TopicIndex.from_nodes(held.values(), **FIT))
    assert np.array_equal(topics.corpus.occurrences, topics.counts.sum(axis=0).A1)
    assert topics.doc_topic.sum(axis=1) == pytest.approx(np.ones(len(held)))


def test_a_large_corpus_is_fitted_on_a_sample_and_the_rest_inferred(nodes, monkeypatch):
    monkeypatch.setattr(model, "_SAMPLED_WORDS", 4000)
    topics = TopicIndex.from_nodes(iter(nodes), **FIT | {"num_topics": 12})
    assert topics.corpus.model.word_topics.sum() < 4500
    subject, main_topic = np.arange(len(nodes)) % 6, topics.doc_topic.argmax(axis=1)
    pure = sum(np.bincount(subject[main_topic == topic], minlength=1).max() for topic in range(12))
    assert pure > 0.95 * len(nodes)


def test_refresh_refits_only_after_drift(nodes):
    index = index_of(nodes[:300])
    retriever = retriever_of(index)
    index.insert_nodes([make_node("one", "quokka wombat")])
    retriever.refresh()
    assert retriever.topic_index.infer("quokka") is None
    index.insert_nodes([make_node(f"q{n}", "quokka wombat koala dingo " * 3) for n in range(50)])
    index.delete_nodes([id_of(0)])
    retriever.refresh()
    topics = retriever.topic_index
    assert "quokka" in topics.top_words(10)[topics.infer("quokka").argmax()]
    assert (len(topics), topics.drift) == (350, 0)


def test_queries_and_writes_go_on_during_a_refit(nodes, monkeypatch):
    index = index_of(nodes[:300])
    retriever, fit = retriever_of(index), model.TopicModel.fit

    def write_and_ask():
        index.insert_nodes([make_node("late", "quokka")])
        index.delete_nodes([id_of(3)])
        retriever.topic_index.remove([id_of(3)])
        return ids(retriever.retrieve("quokka"))[0]

    def interrupted_fit(*arguments):
        assert pool.submit(write_and_ask).result(timeout=60) == "late"
        return fit(*arguments)

    monkeypatch.setattr(model.TopicModel, "fit", interrupted_fit)
    with ThreadPoolExecutor(1) as pool:
        retriever.topic_index.refit()
    assert set(retriever.topic_index.node_ids) == {"late", *map(id_of, range(300))} - {id_of(3)}


def test_an_index_that_starts_empty_can_be_filled():
    index = index_of([])
    retriever = retriever_of(index)
    index.insert_nodes(make_nodes(2500))
    assert ids(retriever.retrieve("comet tag2403"))[0] == id_of(2403)
    retriever.refresh()
    explanation = retriever.explain("comet orbit tag2403")
    assert explanation.searched < 500
    assert ids(explanation.hits)[0] == id_of(2403)


def test_two_indexes_in_one_store_may_share_topics_without_sharing_nodes(nodes):
    storage, topics = StorageContext.from_defaults(), TopicIndex.from_nodes(nodes[:600], **FIT)
    halves = nodes[:300], nodes[300:600]
    indexes = [index_of(half, storage_context=storage) for half in halves]
    retrievers = [LDARetriever.from_defaults(i, topic_index=topics, similarity_top_k=20) for i in indexes]
    indexes[0].insert_nodes([make_node("first only", "quokka")])
    for retriever, half in zip(retrievers, halves, strict=True):
        for question in *QUESTIONS, "zyzzyva":
            assert len({node.node_id for node in half} & set(ids(retriever.retrieve(question)))) >= 19
    assert ["first only" in ids(retriever.retrieve("quokka")) for retriever in retrievers] == [True, False]


def test_a_shared_topic_index_keeps_no_index_alive(nodes, topics):
    index = index_of(nodes[:30])
    LDARetriever.from_defaults(index, topic_index=topics).retrieve("comet")
    references = weakref.ref(index), weakref.ref(index.vector_store)
    del index
    gc.collect()
    assert [reference() for reference in references] == [None, None]


def test_many_threads_get_what_one_gets(index, topics):
    retriever = LDARetriever.from_defaults(index, topic_index=topics)
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda question: outcome(retriever, question), QUESTIONS * 20))
    assert together == [outcome(retriever, question) for question in QUESTIONS] * 20


async def test_the_event_loop_runs_while_a_search_waits(nodes):
    index, waiting, release = index_of(nodes[:30]), threading.Event(), threading.Event()

    def slow_tokenizer(text):
        if text == "slow":
            waiting.set()
            assert release.wait(30)
        return text.split()

    task = asyncio.create_task(retriever_of(index, tokenizer=slow_tokenizer).aretrieve("slow"))
    await asyncio.to_thread(waiting.wait, 30)
    release.set()
    assert len(await task) == 2
