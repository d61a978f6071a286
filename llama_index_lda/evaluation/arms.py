"""The retrievers that are compared, by name."""

from collections.abc import Mapping, Sequence
from typing import Any

from llama_index.core import QueryBundle
from llama_index.core.llms import MockLLM
from llama_index.core.retrievers import BaseRetriever, QueryFusionRetriever
from llama_index.core.retrievers.fusion_retriever import FUSION_MODES
from llama_index.core.schema import NodeWithScore

from llama_index_lda import LDAPostprocessor, LDARetriever
from llama_index_lda.evaluation.bm25 import bm25_class
from llama_index_lda.evaluation.factorizations import FactorFilter
from llama_index_lda.evaluation.testbed import Testbed

Options = Mapping[str, Mapping[str, Any]]

FUSION_DEPTH = 100
RERANK_DEPTH = 50
FUSIONS = {"rrf": FUSION_MODES.RECIPROCAL_RANK, "relative": FUSION_MODES.RELATIVE_SCORE}
UNSEEDED = ("dense", "bm25", *FUSIONS)

_FILTER = {"num_topics": 20, "threshold": 0.5}
_SEEDED: Options = {
    "cosine": {"method": "cosine", "chains": 1, **_FILTER},
    "nmf": _FILTER,
    "lsa": _FILTER,
    "no-topics": {"topic_weight": 0.0},
    "postprocessor": {},
    "default": {},
}
ARMS = (*UNSEEDED, *_SEEDED)


def arm_options(arms: Sequence[str], options: Options | None) -> dict[str, dict[str, Any]]:
    """Each arm's settings. A name that is only in `options` is one more `LDARetriever`."""
    options = options or {}
    for name in arms:
        if name not in ARMS and name not in options:
            raise ValueError(f"There is no arm named {name!r}. Choose from {', '.join(ARMS)}.")
    for name in options.keys() & UNSEEDED:
        raise ValueError(f"The arm {name!r} takes no options.")
    if {"bm25", *FUSIONS} & set(arms):
        bm25_class()  # If it is missing, say so before the corpus is embedded.
    return {name: {**_SEEDED.get(name, {}), **options.get(name, {})} for name in [*arms, *options]}


def build_arm(bed: Testbed, name: str, top_k: int, seed: int, options: Mapping[str, Any]) -> BaseRetriever:
    options = {"seed": seed, **options}
    match name:
        case "dense":
            return bed.index.as_retriever(similarity_top_k=top_k)
        case "bm25":
            return bm25_class()(existing_bm25=bed.bm25, similarity_top_k=min(top_k, len(bed.nodes)))
        case "rrf" | "relative":
            return QueryFusionRetriever(
                [build_arm(bed, part, max(FUSION_DEPTH, top_k), seed, {}) for part in ("dense", "bm25")],
                mode=FUSIONS[name],
                similarity_top_k=top_k,
                num_queries=1,
                llm=MockLLM(),  # It insists on one, but with one query never calls it.
                use_async=False,
            )
        case "nmf" | "lsa":
            return FactorFilter(bed, name, top_k, **options)
        case "postprocessor":
            return _Reranked(bed, top_k, options)
    return bed.retriever(top_k, **options)


def vectors_scored(bed: Testbed, retriever: BaseRetriever, query: QueryBundle) -> int:
    """How many of the store's vectors a search compares with the question's."""
    if isinstance(retriever, LDARetriever):
        return retriever.explain(query).searched
    if isinstance(retriever, FactorFilter):
        return len(retriever.passing(query.query_str))
    return 0 if hasattr(retriever, "bm25") else len(bed.nodes)


class _Reranked(BaseRetriever):
    def __init__(self, bed: Testbed, top_k: int, options: Mapping[str, Any]) -> None:
        super().__init__()
        self._dense = bed.index.as_retriever(similarity_top_k=max(RERANK_DEPTH, top_k))
        self._postprocessor = LDAPostprocessor(top_n=top_k, **bed.with_topic_index(options))

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return self._postprocessor.postprocess_nodes(self._dense.retrieve(query_bundle), query_bundle)
