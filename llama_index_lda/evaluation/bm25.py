"""LlamaIndex's BM25 retriever, which no extra can bring: it asks for a PyStemmer with no current wheels."""

from typing import Any

from llama_index_lda.extras import explained_if_missing


def bm25_class() -> Any:
    with explained_if_missing(
        "The arms bm25, rrf and relative need LlamaIndex's BM25. "
        "Run pip install --no-deps llama-index-retrievers-bm25"
    ):
        from llama_index.retrievers.bm25 import BM25Retriever
    return BM25Retriever
