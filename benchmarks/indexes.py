"""Large indexes, filled in bulk. It imports nothing of the package, so a cold start can be timed after it."""

import gzip
import json
from pathlib import Path

import faiss
import numpy as np
from llama_index.core import MockEmbedding, QueryBundle, StorageContext, VectorStoreIndex
from llama_index.core.data_structs import IndexDict
from llama_index.core.schema import TextNode
from llama_index.vector_stores.faiss import FaissVectorStore

Row = tuple[str, str, str, float, str]


def read(data: Path, name: str) -> tuple[list[str], np.ndarray]:
    with gzip.open(data / f"{name}.jsonl.gz") as lines:
        texts = [f"{row.get('title', '')} {row['text']}".strip() for row in map(json.loads, lines)]
    vectors = np.load(data / f"{name}.npy").astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return texts, vectors


def passages(data: Path, size: int) -> tuple[list[TextNode], np.ndarray]:
    """squad-dolly, made up to `size` from wiki-100k. One node in 1,000 is each tenant's."""
    (texts, vectors), (more, more_vectors) = read(data, "squad-dolly/corpus"), read(data, "wiki-100k/corpus")
    nodes = [
        TextNode(
            id_=f"{i:036}", text=text, metadata={"tenant": i % 1000}, excluded_embed_metadata_keys=["tenant"]
        )
        for i, text in enumerate((texts + more)[:size])
    ]
    return nodes, np.concatenate((vectors, more_vectors[: size - len(texts)]))


def questions(data: Path, count: int) -> list[QueryBundle]:
    """The last of squad-dolly's, which no setting was chosen on."""
    texts, vectors = read(data, "squad-dolly/queries")
    return [QueryBundle(texts[i], embedding=vectors[i].tolist()) for i in range(-count, 0)]


def faiss_index(nodes: list[TextNode], vectors: np.ndarray) -> VectorStoreIndex:
    flat = faiss.IndexFlatIP(vectors.shape[1])
    flat.add(vectors)
    storage = StorageContext.from_defaults(vector_store=FaissVectorStore(flat))
    storage.docstore.add_documents(nodes)
    return _index(storage, {str(row): node.node_id for row, node in enumerate(nodes)})


def default_index(nodes: list[TextNode], vectors: np.ndarray, like: VectorStoreIndex) -> VectorStoreIndex:
    storage = StorageContext.from_defaults(docstore=like.docstore)
    for node, vector in zip(nodes, vectors, strict=True):
        storage.vector_store.data.embedding_dict[node.node_id] = vector.tolist()
        storage.vector_store.data.metadata_dict[node.node_id] = node.metadata
    return _index(storage, {node.node_id: node.node_id for node in nodes})


def _index(storage: StorageContext, nodes_dict: dict[str, str]) -> VectorStoreIndex:
    structure = IndexDict(nodes_dict=nodes_dict)
    return VectorStoreIndex(index_struct=structure, storage_context=storage, embed_model=MockEmbedding(384))
