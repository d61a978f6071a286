"""LlamaIndex's BM25 retriever, which no extra can bring: it asks for a PyStemmer with no current wheels."""

from typing import Any


def bm25_class() -> Any:
    try:
        from llama_index.retrievers.bm25 import BM25Retriever
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "The arms bm25, rrf and relative need LlamaIndex's BM25. "
            "Run pip install --no-deps llama-index-retrievers-bm25",
            name=error.name,
        ) from error
    return BM25Retriever
