"""The local embedding model that the command line and the evaluation harness share."""

from llama_index.core.base.embeddings.base import BaseEmbedding

from llama_index_lda.extras import needs_extra

DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"


def load_embedding(model: str = DEFAULT_EMBEDDER) -> BaseEmbedding:
    """A sentence-transformers model, by hub name or folder, that gives unit vectors."""
    with needs_extra("ask"):
        from huggingface_hub.constants import HF_HUB_CACHE
        from llama_index.embeddings.huggingface import HuggingFaceEmbedding

    # The e5 models were trained with these prefixes, and their files do not say so.
    is_e5 = "e5" in model.rstrip("/").rpartition("/")[2].lower().split("-")
    return HuggingFaceEmbedding(
        model_name=model,
        query_instruction="query: " if is_e5 else None,
        text_instruction="passage: " if is_e5 else None,
        embed_batch_size=256,  # Each batch is sorted by length, so a large one wastes less on padding.
        cache_folder=HF_HUB_CACHE,  # LlamaIndex would otherwise download a second copy for itself.
    )
