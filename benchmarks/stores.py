"""Latency and nDCG@10 of each store's plain retriever and of LDARetriever over it.

    scripts/servers start
    python -m benchmarks.stores DATA

DATA holds squad-dolly and wiki-100k in the BEIR layout.
Needs the `test` extra, which has the stores' clients.
"""

import argparse
import tempfile
import time
import tracemalloc
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from llama_index.core import VectorStoreIndex
from llama_index.core.schema import NodeRelationship, QueryBundle, RelatedNodeInfo, TextNode
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters

from llama_index_lda import LDARetriever, TopicIndex
from llama_index_lda.embedding import DEFAULT_EMBEDDER
from llama_index_lda.evaluation.cache import Cache
from llama_index_lda.evaluation.data import Passage, load_dataset
from llama_index_lda.evaluation.metrics import CUTOFF, ndcg
from llama_index_lda.evaluation.questions import Question
from llama_index_lda.evaluation.vectors import Embedder
from llama_index_lda.topic_index.question import Question as Query
from tests.stores.backends import BACKENDS, UNKNOWN, build_index
from tests.stores.corpus import id_of

STORES = [*BACKENDS, UNKNOWN]
MAX_RATIO, MAX_EXTRA_MS = 3, 5
HEADER = """\
| store | plain nDCG@10 | wrapped nDCG@10 | plain ms | wrapped ms | ratio | within 3× or 5 ms |
|---|--:|--:|--:|--:|--:|---|"""


class Result(NamedTuple):
    ndcg: float
    milliseconds: float


def main() -> None:
    arguments = parse_arguments()
    if arguments.memory:
        print_memory(load_dataset(arguments.data / "wiki-100k").passages)
    else:
        print_stores(arguments)


def print_stores(arguments: argparse.Namespace) -> None:
    data = load_dataset(arguments.data / "squad-dolly", limit=arguments.questions)
    embedder = Embedder(DEFAULT_EMBEDDER, Cache(), data.ready_vectors)
    vectors = embedder.embed([passage.text for passage in data.passages])
    question_vectors = embedder.embed([question.text for question in data.questions], are_questions=True)
    nodes = [to_node(*pair, arguments.tenants) for pair in zip(data.passages, vectors, strict=True)]

    print(f"{len(nodes):,} passages, {len(data.questions):,} questions\n\n{HEADER}")
    for backend in STORES:
        # FAISS's plain retriever takes no filter.
        if backend.name not in arguments.stores or (arguments.tenants and backend.name.startswith("faiss")):
            continue
        with tempfile.TemporaryDirectory() as folder, backend.open(Path(folder), vectors) as store:
            index = build_index(store, nodes, embedder.model)
            backend.settle(store)
            results = measure(index, data.questions, question_vectors, arguments.tenants)
            print(to_row(backend.name, *results), flush=True)


def print_memory(passages: Sequence[Passage]) -> None:
    """What a topic index allocates, at two sizes so that the fixed part can be told from a node's own."""

    def fit(count: int) -> TopicIndex:
        return TopicIndex.from_nodes(TextNode(id_=id_of(p.id), text=p.text) for p in passages[:count])

    fit(100)  # loads the compiled code
    print("| nodes | words a node | held, MB | peak, MB |\n|--:|--:|--:|--:|")
    for count in len(passages) // 2, len(passages):
        tracemalloc.start()
        topics = fit(count)
        # A query builds whatever is built on first use.
        Query(passages[0].text, topics.corpus, 0.3).likeliest(topics.corpus.alive, CUTOFF)
        held, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        print(
            f"| {count:,} | {topics.counts.sum() / count:.0f} | {held / 1e6:.0f} | {peak / 1e6:.0f} |",
            flush=True,
        )


def parse_arguments() -> argparse.Namespace:
    names = [backend.name for backend in STORES]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--questions", type=int, default=300, help="use the first so many (default: 300)")
    parser.add_argument(
        "--tenants",
        type=int,
        default=0,
        help="deal the passages out, and filter each question to its own tenant",
    )
    parser.add_argument(
        "--stores",
        nargs="+",
        choices=names,
        default=[name for name in names if not name.endswith("-l2")],
        metavar="STORE",
        help=", ".join(names),
    )
    parser.add_argument("--memory", action="store_true", help="measure the topic index on wiki-100k instead")
    return parser.parse_args()


def tenant_of(passage_id: str, tenants: int) -> str:
    return f"t{zlib.crc32(passage_id.encode()) % (tenants or 1)}"


def to_node(passage: Passage, vector: np.ndarray, tenants: int) -> TextNode:
    return TextNode(
        id_=id_of(passage.id),
        text=passage.text,
        embedding=vector.tolist(),
        metadata={"tenant": tenant_of(passage.id, tenants)},
        excluded_embed_metadata_keys=["tenant"],
        relationships={NodeRelationship.SOURCE: RelatedNodeInfo(node_id=passage.id)},
    )


def measure(
    index: VectorStoreIndex, questions: Sequence[Question], vectors: np.ndarray, tenants: int
) -> list[Result]:
    """Mean nDCG and median time, plain and wrapped."""
    topics = TopicIndex.from_index(index)
    scores, seconds = np.empty((2, 2, len(questions)))
    for column, (question, vector) in enumerate(zip(questions, vectors, strict=True)):
        own = MetadataFilter(key="tenant", value=tenant_of(min(question.relevant), tenants))
        settings = {
            "similarity_top_k": CUTOFF,
            "filters": MetadataFilters(filters=[own]) if tenants else None,
        }
        retrievers = (
            index.as_retriever(**settings),
            LDARetriever.from_defaults(index, topic_index=topics, **settings),
        )
        for row in np.roll([0, 1], column):  # They take turns, since the second finds warm caches.
            bundle = QueryBundle(question.text, embedding=vector.tolist())
            start = time.perf_counter()
            hits = retrievers[row].retrieve(bundle)
            seconds[row, column] = time.perf_counter() - start
            scores[row, column] = ndcg([str(hit.node.ref_doc_id) for hit in hits], question.relevant)
    return list(map(Result, 100 * scores.mean(axis=1), 1000 * np.median(seconds, axis=1), strict=True))


def to_row(store: str, plain: Result, wrapped: Result) -> str:
    allowed = max(MAX_RATIO * plain.milliseconds, plain.milliseconds + MAX_EXTRA_MS)
    cells = [plain.ndcg, wrapped.ndcg, plain.milliseconds, wrapped.milliseconds]
    ratio = wrapped.milliseconds / plain.milliseconds
    verdict = "yes" if wrapped.milliseconds <= allowed else "no"
    return f"| {store} | {' | '.join(f'{cell:.1f}' for cell in cells)} | {ratio:.2f} | {verdict} |"


if __name__ == "__main__":
    main()
