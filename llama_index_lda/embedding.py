"""The local embedding model that the command line and the evaluation harness share."""

from llama_index.core.base.embeddings.base import BaseEmbedding

from llama_index_lda.extras import needs_extra
from llama_index_lda.precision import resolve_precision

DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"


def load_embedding(model: str = DEFAULT_EMBEDDER, precision: str = "auto") -> BaseEmbedding:
    """A sentence-transformers model, by hub name or folder, that gives unit vectors."""
    with needs_extra("ask"):
        from huggingface_hub.constants import HF_HUB_CACHE
        from llama_index.embeddings.huggingface import HuggingFaceEmbedding

    # The e5 models were trained with these prefixes, and their files do not say so.
    is_e5 = "e5" in model.rstrip("/").rpartition("/")[2].lower().split("-")
    embedding = HuggingFaceEmbedding(
        model_name=model,
        query_instruction="query: " if is_e5 else None,
        text_instruction="passage: " if is_e5 else None,
        embed_batch_size=16,
        cache_folder=HF_HUB_CACHE,  # LlamaIndex would otherwise download a second copy for itself.
        model_kwargs={"dtype": resolve_precision(precision)},
    )
    # Pooled and normalised in bfloat16, vectors differ in length by enough to reorder close results.
    embedding._model[0].register_forward_hook(
        lambda module, inputs, features: features | {"token_embeddings": features["token_embeddings"].float()}
    )
    return embedding
