"""Fitting, queries, the postprocessor and inserts, beside what each replaces."""

import asyncio
import gc
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from llama_index.core import QueryBundle, VectorStoreIndex
from llama_index.core.llms import MockLLM
from llama_index.core.retrievers import QueryFusionRetriever
from llama_index.core.schema import TextNode
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters
from llama_index.retrievers.bm25 import BM25Retriever

from benchmarks import indexes
from benchmarks.indexes import Row
from llama_index_lda import LDAPostprocessor, LDARetriever
from llama_index_lda.embedding import load_embedding

Ask = Callable[[Any], object]
ROUNDS, TOP_K, PEER_SECONDS = 10, 10, 6


def rows(data: Path) -> Iterator[Row]:
    queries, embedder = indexes.questions(data, 500), load_embedding(precision="float32")
    small_nodes, small_vectors = indexes.passages(data, 10_000)
    small_index = indexes.faiss_index(small_nodes, small_vectors)
    small = LDARetriever.from_defaults(small_index, similarity_top_k=TOP_K)
    nodes, vectors = indexes.passages(data, 100_000)
    index = indexes.faiss_index(nodes, vectors)

    fit, large = timed(
        lambda: LDARetriever.from_defaults(index, similarity_top_k=TOP_K, embed_model=embedder)
    )
    sample = [node.text for node in nodes[::500]]
    embedding = 500 * timed(lambda: embedder.get_text_embedding_batch(sorted(sample, key=len)))[0]
    building, bm25 = timed(lambda: BM25Retriever.from_defaults(index, similarity_top_k=TOP_K))
    yield share("`from_defaults`, 100,000 ÷ embedding them", fit, embedding, "under 0.03")
    yield share("`from_defaults`, 100,000 ÷ building `BM25Retriever`", fit, building, "at most 5")

    plain = index.as_retriever(similarity_top_k=TOP_K, embed_model=embedder)
    hybrid = QueryFusionRetriever(
        [plain, bm25], MockLLM(), similarity_top_k=TOP_K, num_queries=1, use_async=False
    )
    yield from both_ways("FAISS Flat, 100,000", large, plain, queries, "3")
    yield faster("FAISS Flat, 100,000, beside dense + BM25", large.retrieve, hybrid.retrieve, queries, "5")
    texts = [query.query_str for query in queries[:100]]
    yield faster("FAISS Flat, 100,000, embedding included", large.retrieve, plain.retrieve, texts, "none")
    yield from both_ways(
        "FAISS Flat, 10,000", small, small_index.as_retriever(similarity_top_k=TOP_K), queries, "none"
    )
    yield slower("FAISS Flat, 100,000 ÷ 10,000", large.retrieve, small.retrieve, queries, "at most 2")

    deep, reranker = (
        index.as_retriever(similarity_top_k=100),
        LDAPostprocessor(topic_index=large.topic_index, top_n=5),
    )
    yield slower(
        "postprocessor on 100 nodes ÷ embedding a question",
        lambda pair: reranker.postprocess_nodes(*pair),
        lambda pair: embedder.get_query_embedding(pair[1].query_str),
        [(deep.retrieve(query), query) for query in queries[:100]],
        "under 0.1",
    )
    yield from default_store(
        indexes.default_index(small_nodes, small_vectors, small_index), small, queries, "10"
    )
    yield from default_store(indexes.default_index(nodes, vectors, index), large, queries, "100")

    with tempfile.TemporaryDirectory() as folder:
        saving, peer_saving = timed(lambda: large.persist(folder))[0], timed(lambda: bm25.persist(folder))[0]
    yield share("`persist`, 100,000 ÷ `BM25Retriever.persist`", saving, peer_saving, "none")
    yield share(
        "learning 100 inserted nodes ÷ a fit", learning(index, large, nodes, vectors), fit, "under 0.01"
    )


def default_store(
    index: VectorStoreIndex, fitted: LDARetriever, queries: list[QueryBundle], target: str
) -> Iterator[Row]:
    what = f"default store, {len(fitted.topic_index):,}"
    ours = LDARetriever.from_defaults(index, topic_index=fitted.topic_index, similarity_top_k=TOP_K)
    yield from both_ways(what, ours, index.as_retriever(similarity_top_k=TOP_K), queries[:200], target)
    for tenants, kind in (range(1), "one tenant"), (range(1000), "a new tenant each time"):

        def ask(make: Callable[..., Any], turns: Iterator[int]) -> Ask:
            def one_request(query: QueryBundle) -> object:
                filters = MetadataFilters(filters=[MetadataFilter(key="tenant", value=next(turns))])
                return make(similarity_top_k=TOP_K, filters=filters).retrieve(query)

            return one_request

        def make_ours(**settings: Any) -> LDARetriever:
            return LDARetriever.from_defaults(index, topic_index=fitted.topic_index, **settings)

        pair = ask(make_ours, cycle(tenants)), ask(index.as_retriever, cycle(tenants))
        yield faster(f"{what}, a retriever a request, {kind}", *pair, queries[:15], "none")


def learning(
    index: VectorStoreIndex, retriever: LDARetriever, nodes: list[TextNode], vectors: np.ndarray
) -> float:
    """The first query after an insert, which is when the topic index takes the nodes in."""
    seconds, query = [], QueryBundle("history", embedding=vectors[0].tolist())
    for first in range(50_000, 50_500, 100):
        batch = range(first, first + 100)
        index.insert_nodes(
            [TextNode(text=f"{nodes[i].text} new{i}", embedding=vectors[i].tolist()) for i in batch]
        )
        seconds.append(timed(lambda: retriever.retrieve(query))[0])
    return float(np.median(seconds))


def both_ways(what: str, ours: Any, peer: Any, queries: list[QueryBundle], target: str) -> Iterator[Row]:
    yield faster(what, ours.retrieve, peer.retrieve, queries, target)
    with asyncio.Runner() as runner:
        run = runner.get_loop().run_until_complete
        yield faster(
            f"{what}, async",
            lambda q: run(ours.aretrieve(q)),
            lambda q: run(peer.aretrieve(q)),
            queries,
            target,
        )


def faster(what: str, ours: Ask, peer: Ask, inputs: Sequence[Any], target: str) -> Row:
    mine, theirs = in_turns(ours, peer, inputs)
    return what, summary(mine), summary(theirs), float(np.median(theirs) / np.median(mine)), target


def slower(what: str, ours: Ask, peer: Ask, inputs: Sequence[Any], target: str) -> Row:
    what, mine, theirs, ratio, target = faster(what, ours, peer, inputs, target)
    return what, mine, theirs, 1 / ratio, target


def share(what: str, ours: float, peer: float, target: str) -> Row:
    return what, f"{ours:.3g} s", f"{peer:,.4g} s", ours / peer, target


def in_turns(ours: Ask, peer: Ask, inputs: Sequence[Any]) -> tuple[list[float], list[float]]:
    """Blocks of ours and the peer's alternate. A slow peer gets only the start of each block."""
    ours(inputs[0])
    gc.collect()
    mine, theirs = [], []
    for block in (inputs[turn::ROUNDS] for turn in range(ROUNDS)):
        deadline = time.perf_counter() + PEER_SECONDS / ROUNDS
        theirs += [timed(peer, item)[0] for item in block if time.perf_counter() < deadline]
        mine += [timed(ours, item)[0] for item in block]
    return mine, theirs


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def summary(seconds: list[float]) -> str:
    figures = np.median(seconds), np.mean(seconds), np.percentile(seconds, 99)
    return " / ".join(f"{1000 * figure:,.{1 if figure < 0.1 else 0}f}" for figure in figures) + " ms"
