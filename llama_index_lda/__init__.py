"""A LlamaIndex retriever in which a Gibbs LDA model picks the passages that the vector store searches."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from llama_index_lda.explanation import Explanation
    from llama_index_lda.lda import GibbsLDA
    from llama_index_lda.postprocessor import LDAPostprocessor
    from llama_index_lda.retriever import LDARetriever
    from llama_index_lda.topic_index import TopicIndex

__all__ = ["Explanation", "GibbsLDA", "LDAPostprocessor", "LDARetriever", "TopicIndex"]

# Loaded on first use, so that `--help` and the bare sampler do not wait for LlamaIndex.
_MODULES = {
    "Explanation": "explanation",
    "GibbsLDA": "lda",
    "LDAPostprocessor": "postprocessor",
    "LDARetriever": "retriever",
    "TopicIndex": "topic_index",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
