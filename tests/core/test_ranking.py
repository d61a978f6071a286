import math
from collections import Counter

import numpy as np
import pytest
from llama_index.core import MockEmbedding, QueryBundle, VectorStoreIndex
from llama_index.core.postprocessor import SimilarityPostprocessor

from llama_index_lda import LDARetriever, TopicIndex
from llama_index_lda.stores.simple import SimpleAdapter
from tests.core.apps import ids, index_of, numbered, outcome, retriever_of
from tests.stores.corpus import FIT, QUESTIONS, cosines, embed, group, id_of, make_node, where


@pytest.fixture
def retriever(index, topics):
    return LDARetriever.from_defaults(index, topic_index=topics, similarity_top_k=10)


def test_evidence_is_the_documented_formula(retriever, topics, nodes):
    asked = ["comet", "orbit", "tag3"]
    texts = {node.node_id: node.text.split() for node in nodes}
    totals = Counter(word for text in texts.values() for word in text)
    smoothing = 2 * totals.total() / len(nodes)
    idf = {w: math.log((len(nodes) + 1) / (sum(w in text for text in texts.values()) + 0.5)) for w in asked}
    from_topics = topics.doc_topic @ topics.topic_word[:, [topics.words.index(word) for word in asked]]
    hits = retriever.explain(" ".join(asked)).hits
    assert len(hits) == 10
    for hit in hits:
        text, row = texts[hit.node.node_id], topics.node_ids.index(hit.node.node_id)
        expected = 0.75 * max(sum(idf[w] for w in asked if w in text[i : i + 6]) for i in range(len(text)))
        expected += 0.2 * sum(idf[word] for word in asked if word in text[:4])
        for word, topical in zip(asked, from_topics[row], strict=True):
            background = totals[word] / totals.total()
            own = (text.count(word) + smoothing * background) / (len(text) + smoothing)
            expected += math.log((0.7 * own + 0.3 * topical) / background)
        assert hit.topic_score == pytest.approx(expected, abs=1e-4)


def test_the_store_scores_only_the_nodes_that_the_explanation_counts(retriever, monkeypatch):
    retriever.retrieve("warm up")
    scored, similarities = set(), SimpleAdapter.similarities

    def recording(self, keys, embedding):
        scored.update(keys)
        return similarities(self, keys, embedding)

    monkeypatch.setattr(SimpleAdapter, "similarities", recording)
    explanation = retriever.explain("comet orbit tag3")
    assert explanation.pruned
    assert explanation.searched == len(scored) < explanation.total / 4
    assert {"comet", "orbit"} & set(explanation.topics[0].words)


def test_a_rare_word_brings_up_a_node_that_dense_search_misses(retriever, index):
    question = QueryBundle("tag3", embedding=embed("comet orbit"))
    assert id_of(3) not in ids(index.as_retriever(similarity_top_k=10).retrieve(question))
    assert id_of(3) in ids(retriever.retrieve(question))


def test_one_shared_word_does_not_beat_a_far_nearer_paraphrase(nodes):
    index = index_of([*nodes[:150], make_node("meant", "quokka wombat"), *numbered(["disk", "full"])])
    question = QueryBundle("my disk is full", embedding=embed("quokka wombat"))
    assert ids(retriever_of(index).retrieve(question))[0] == "meant"


def test_topics_route_a_vector_to_a_node_that_shares_no_word(retriever, nodes):
    for node in nodes[3:300:30]:
        explanation = retriever.explain(QueryBundle("pizza", embedding=node.embedding))
        assert explanation.searched < explanation.total / 2
        assert node.node_id in ids(explanation.hits)


def test_vectors_that_topics_cannot_predict_get_the_stores_own_search(nodes, topics):
    noise = np.random.default_rng(0).standard_normal((len(nodes), 32)).tolist()
    index = index_of([n.model_copy(update={"embedding": v}) for n, v in zip(nodes, noise, strict=True)])
    retriever = LDARetriever.from_defaults(index, topic_index=topics, similarity_top_k=3)
    for number in range(20):
        assert id_of(number) in ids(retriever.retrieve(QueryBundle("pizza", embedding=noise[number])))


@pytest.mark.parametrize("method", ["likelihood", "cosine"])
@pytest.mark.parametrize("question", ["the of and", "zyzzyva quokka", "🙂", "完全不同"])
def test_a_question_with_no_known_word_gets_the_plain_search(index, topics, question, method):
    retriever = LDARetriever.from_defaults(index, topic_index=topics, similarity_top_k=7, method=method)
    plain = index.as_retriever(similarity_top_k=7).retrieve(question)
    assert ids(retriever.retrieve(question)) == ids(plain)


@pytest.mark.parametrize("question", QUESTIONS)
def test_scores_fall_and_stay_on_the_similaritys_scale(retriever, nodes, question):
    scores = [hit.score for hit in retriever.retrieve(question)]
    best = list(cosines(question, nodes).values())
    assert scores == sorted(scores, reverse=True)
    own = [cosines(question, nodes)[hit.node_id] for hit in retriever.retrieve(question)]
    assert scores == pytest.approx([max(own[rank:]) for rank in range(10)], abs=1e-6)
    cutoff = SimilarityPostprocessor(similarity_cutoff=best[0] + 1e-4)
    assert cutoff.postprocess_nodes(retriever.retrieve(question)) == []


def test_the_order_does_not_depend_on_the_embedders_scale(nodes, topics, retriever):
    def narrowed(vector):
        return [*vector, 3.0]  # Cosines become 0.9 + cosine / 10.

    index = index_of([node.model_copy(update={"embedding": narrowed(node.embedding)}) for node in nodes])
    narrow = LDARetriever.from_defaults(index, topic_index=topics, similarity_top_k=10)
    for question in QUESTIONS:
        bundle = QueryBundle(question, embedding=narrowed(embed(question)))
        assert ids(narrow.retrieve(bundle)) == ids(retriever.retrieve(question))


@pytest.mark.parametrize("threshold", [0.3, 0.7, 0.95])
def test_cosine_is_filter_then_rank(index, topics, nodes, threshold):
    retriever = LDARetriever.from_defaults(
        index, topic_index=topics, method="cosine", threshold=threshold, similarity_top_k=250
    )
    thetas = topics.doc_topic / np.linalg.norm(topics.doc_topic, axis=1, keepdims=True)
    for question in QUESTIONS:
        theta = topics.infer(question)
        passing = set(np.array(topics.node_ids)[thetas @ theta / np.linalg.norm(theta) >= threshold])
        expected = [pair for pair in cosines(question, nodes).items() if pair[0] in passing][:250]
        assert dict(outcome(retriever, question)) == pytest.approx(dict(expected), abs=1e-5)


def test_one_seed_gives_one_result_and_another_seed_another_model(index, retriever, topics):
    again = retriever_of(index, similarity_top_k=10)
    assert [outcome(again, q) for q in QUESTIONS] == [outcome(retriever, q) for q in QUESTIONS]
    assert not np.array_equal(TopicIndex.from_index(index, seed=2, **FIT).doc_topic, topics.doc_topic)


@pytest.mark.parametrize("method", ["likelihood", "cosine"])
@pytest.mark.parametrize(
    "texts", [[], ["only one"], ["🙂", "!!!", "the"], ["12 345", "🙂", "some words"], ["same text"] * 4]
)
def test_odd_corpora_give_every_node_when_k_is_larger(texts, method):
    options = {"threshold": 0} if method == "cosine" else {}
    retriever = LDARetriever.from_defaults(
        index_of(numbered(texts)), similarity_top_k=9, method=method, **options
    )
    for question in "one", "same words 345", "🙂":
        assert sorted(ids(retriever.explain(question).hits)) == [str(n) for n in range(len(texts))]


def test_k_may_exceed_the_candidate_budget(index, topics):
    retriever = LDARetriever.from_defaults(index, topic_index=topics, similarity_top_k=700)
    assert len(set(ids(retriever.retrieve("comet orbit")))) == 700


def test_words_alone_decide_when_all_vectors_are_alike(nodes):
    index = VectorStoreIndex(numbered(node.text for node in nodes[:400]), embed_model=MockEmbedding(8))
    assert ids(retriever_of(index).retrieve("tag77"))[0] == "77"


def test_a_question_of_ten_pages_finds_its_subject(retriever, nodes):
    question = " ".join(node.text for node in nodes[3::6] * 3)
    assert len(question) > 30_000
    assert set(ids(retriever.retrieve(question))) < {node.node_id for node in nodes[3::6]}


def test_a_filter_reaches_nodes_outside_the_usual_candidates(index, topics, nodes):
    wanted = [node.node_id for node in nodes[:60:6]]  # All on football.
    retriever = LDARetriever.from_defaults(index, topic_index=topics, node_ids=wanted, similarity_top_k=10)
    assert set(ids(retriever.retrieve("comet orbit"))) == set(wanted)


@pytest.mark.parametrize("name", ["node_ids", "doc_ids"])
def test_an_empty_list_of_ids_allows_nothing(index, topics, name):
    assert LDARetriever.from_defaults(index, topic_index=topics, **{name: []}).retrieve("comet") == []


def test_under_a_filter_an_explanation_shows_no_other_tenants_words():
    nodes = [make_node(f"a{n}", "merger secret acme takeover", tenant="a") for n in range(20)]
    index = index_of([*nodes, make_node("b", "merger recipe", tenant="b")])
    retriever = retriever_of(index, num_topics=1, filters=group(where("tenant", "b")))
    shown = {word for topic in retriever.explain("merger").topics for word in topic.words}
    assert shown == {"merger", "recipe"}
