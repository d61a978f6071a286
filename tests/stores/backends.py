"""Every store that the contract tests and the benchmark run on. A new store is one row in BACKENDS."""

import os
import uuid
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

import chromadb
import faiss
import lancedb
import pytest
from llama_index.core import StorageContext, VectorStoreIndex
from llama_index.core.vector_stores import SimpleVectorStore
from llama_index.vector_stores.chroma import ChromaVectorStore
from llama_index.vector_stores.faiss import FaissMapVectorStore, FaissVectorStore
from llama_index.vector_stores.lancedb import LanceDBVectorStore
from llama_index.vector_stores.milvus import MilvusVectorStore
from llama_index.vector_stores.postgres import PGVectorStore
from llama_index.vector_stores.qdrant import QdrantVectorStore
from milvus_lite.server_manager import server_manager_instance
from qdrant_client import QdrantClient
from sqlalchemy import NullPool

from tests.stores.corpus import DIMENSIONS

POSTGRES_PORT = int(os.environ.get("LDA_POSTGRES_PORT", 25432))
CHROMA_PORT = int(os.environ.get("LDA_CHROMA_PORT", 28000))


class CustomStore(ChromaVectorStore):
    """No adapter serves a store that has a `query` of its own."""

    def query(self, query, **kwargs):
        return super().query(query, **kwargs)


def name_of(folder):
    """A collection or table name that another process can work out."""
    return f"test_{uuid.uuid5(uuid.NAMESPACE_URL, str(folder)).hex}"


@contextmanager
def open_default(folder, vectors):
    yield SimpleVectorStore()


@contextmanager
def open_faiss(folder, vectors, layout, metric):
    cells = max(1, int(len(vectors) ** 0.5 / 2))
    index = faiss.index_factory(vectors.shape[1], layout.format(cells=cells), metric)
    if not index.is_trained:
        index.cp.min_points_per_centroid = 1
        index.train(vectors)
        index.nprobe = max(1, cells // 3)
    yield (FaissMapVectorStore if layout.startswith("IDMap") else FaissVectorStore)(index)


@contextmanager
def open_chroma(folder, vectors, port=None, store_class=ChromaVectorStore, **options):
    client = chromadb.HttpClient("127.0.0.1", port) if port else chromadb.PersistentClient(folder / "chroma")
    collection = client.create_collection(name_of(folder), **options)
    yield store_class(collection)
    client.delete_collection(collection.name)
    client.close()


open_chroma_server = partial(open_chroma, port=CHROMA_PORT)


@contextmanager
def open_qdrant(folder, vectors, **options):
    yield QdrantVectorStore(name_of(folder), QdrantClient(":memory:"), index_doc_id=False, **options)


@contextmanager
def open_milvus(folder, vectors, **options):
    path = str(folder / "milvus.db")
    store = MilvusVectorStore(path, dim=vectors.shape[1], **options)
    yield store
    store.client.close()
    server_manager_instance.release_server(path)


@contextmanager
def open_lancedb(folder, vectors, **options):
    # Without an interval a LanceDB client never sees what another one writes.
    connection = lancedb.connect(folder, read_consistency_interval=timedelta(0))
    yield with_working_deletes(LanceDBVectorStore(connection=connection, **options))


def with_working_deletes(store):
    """The package puts ids in double quotes, which LanceDB reads as column names, so its deletes raise."""
    vars(store).update(
        delete=lambda ref_doc_id, **_: store.table.delete(f"doc_id = '{ref_doc_id}'"),
        delete_nodes=lambda node_ids, **_: store.table.delete("id IN ('" + "','".join(node_ids) + "')"),
    )
    return store


def connect_postgres(table, dimensions, port=POSTGRES_PORT, **options):
    return PGVectorStore.from_params(
        "127.0.0.1", str(port), "postgres", "lda", "", table_name=table, embed_dim=dimensions, **options
    )


@contextmanager
def open_postgres(folder, vectors, hnsw=False, **options):
    if hnsw:
        options["hnsw_kwargs"] = {"hnsw_m": 16, "hnsw_ef_construction": 64, "hnsw_ef_search": 40}
    store = connect_postgres(name_of(folder), vectors.shape[1], **options)
    yield store
    if store._engine:
        store._table_class.__table__.drop(store._engine, checkfirst=True)
        store._engine.dispose()


def reopen_chroma(folder, store):
    return ChromaVectorStore(chromadb.PersistentClient(folder / "chroma").get_collection(name_of(folder)))


def reopen_chroma_server(folder, store, port=CHROMA_PORT):
    return ChromaVectorStore(chromadb.HttpClient("127.0.0.1", port).get_collection(name_of(folder)))


def reopen_qdrant(folder, store):
    return QdrantVectorStore(store.collection_name, store.client)  # local mode allows one client


def reopen_milvus(folder, store):
    return MilvusVectorStore(str(folder / "milvus.db"))


def reopen_lancedb(folder, store):
    return with_working_deletes(LanceDBVectorStore(str(folder)))


def reopen_postgres(folder, store, port=POSTGRES_PORT):
    return connect_postgres(name_of(folder), DIMENSIONS, port, create_engine_kwargs={"poolclass": NullPool})


def write_as_another_client(reopen, folder, nodes, deleted_ids):
    store = reopen(folder, None)
    store.add(nodes)
    store.delete_nodes(deleted_ids)


def settle_milvus(store):
    # Released first, or Milvus Lite's background indexing races with the load.
    store.client.release_collection(store.collection_name)
    store.client.flush(store.collection_name)
    store.client.load_collection(store.collection_name)  # builds the index now


def analyze(store):
    with store.client.begin() as connection:
        connection.exec_driver_sql(f"ANALYZE {store._table_class.__tablename__}")


@dataclass(frozen=True)
class Backend:
    name: str
    open: Callable  # (folder, sample vectors) -> context manager that gives an empty store
    reopen: Callable | None = None  # (folder, store) -> a second client of the same data
    exact: bool = True
    deletes: bool = True
    server: bool = False
    many_processes: bool = False  # `reopen` then needs only the folder
    settle: Callable = lambda store: None  # brings a filled store to the state that it serves from


def faiss_backends(name, layout, **features):
    features = {"deletes": False} | features
    return [
        Backend(name + suffix, partial(open_faiss, layout=layout, metric=metric), **features)
        for suffix, metric in [("", faiss.METRIC_INNER_PRODUCT), ("-l2", faiss.METRIC_L2)]
    ]


server_backend = partial(Backend, server=True, many_processes=True)

BACKENDS = [
    Backend("default", open_default),
    *faiss_backends("faiss-flat", "Flat"),
    *faiss_backends("faiss-hnsw", "HNSW32", exact=False),
    *faiss_backends("faiss-ivf", "IVF{cells},Flat", exact=False),
    *faiss_backends("faiss-map", "IDMap2,Flat", deletes=True),
    Backend("chroma", open_chroma, reopen_chroma, exact=False),
    server_backend("chroma-server", open_chroma_server, reopen_chroma_server, exact=False),
    Backend("qdrant", open_qdrant, reopen_qdrant),
    Backend("milvus", open_milvus, reopen_milvus, settle=settle_milvus),
    Backend("lancedb", open_lancedb, reopen_lancedb, many_processes=True),
    server_backend("postgres", open_postgres, reopen_postgres, settle=analyze),
    server_backend(
        "postgres-hnsw", partial(open_postgres, hnsw=True), reopen_postgres, exact=False, settle=analyze
    ),
]
UNKNOWN = Backend("unknown", partial(open_chroma, store_class=CustomStore), exact=False)


def build_index(store, nodes, embed_model):
    """An index that, where the store keeps the text, knows nothing but the store."""
    context = StorageContext.from_defaults(vector_store=store)
    index = VectorStoreIndex(nodes, storage_context=context, embed_model=embed_model)
    return VectorStoreIndex.from_vector_store(store, embed_model) if store.stores_text else index


def on_backends(where=lambda backend: True):
    """Runs a test once for each backend that has a feature."""
    cases = [
        pytest.param(backend, id=backend.name, marks=[pytest.mark.server] * backend.server)
        for backend in BACKENDS
        if where(backend)
    ]
    return pytest.mark.parametrize("backend", cases)
