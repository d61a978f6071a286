"""A store that is down or times out raises its own error, and never looks empty."""

import asyncio
import socket
from contextlib import contextmanager

import httpx
import pytest
from chromadb.errors import NotFoundError
from llama_index.core import VectorStoreIndex
from pymilvus import MilvusException
from qdrant_client import QdrantClient
from qdrant_client.http.exceptions import ResponseHandlingException
from sqlalchemy.exc import OperationalError

from llama_index_lda import LDARetriever
from tests.stores import backends
from tests.stores.checks import ask, ids_of
from tests.stores.corpus import FIT, QUESTIONS, WordEmbedding
from tests.stores.relay import relay_to


@pytest.fixture
def nodes(nodes):
    return nodes[:60]


def assert_raises_during(outage, error, index, recovers=True):
    retriever = LDARetriever.from_defaults(index, **FIT)
    cosine = LDARetriever.from_defaults(index, topic_index=retriever.topic_index, method="cosine")
    before = ids_of(ask(retriever, QUESTIONS[0]))

    with outage:
        for call in (
            lambda: retriever.retrieve(QUESTIONS[0]),
            lambda: retriever.retrieve("unheard jargon"),
            lambda: asyncio.run(retriever.aretrieve(QUESTIONS[0])),
            lambda: cosine.retrieve(QUESTIONS[0]),
            retriever.refresh,
            lambda: LDARetriever.from_defaults(index, **FIT),
        ):
            with pytest.raises(error):
                call()

    assert len(retriever.topic_index) == 60
    if recovers:
        assert ids_of(ask(retriever, QUESTIONS[0])) == before


@contextmanager
def after(action, *arguments):
    action(*arguments)
    yield


@pytest.mark.server
@pytest.mark.parametrize(
    ("open_store", "reopen", "port", "error"),
    [
        (backends.open_postgres, backends.reopen_postgres, backends.POSTGRES_PORT, OperationalError),
        (
            backends.open_chroma_server,
            backends.reopen_chroma_server,
            backends.CHROMA_PORT,
            httpx.TransportError,
        ),
    ],
    ids=["postgres", "chroma"],
)
def test_a_server_that_drops_its_connections(new_index, tmp_path, open_store, reopen, port, error):
    new_index(open_store)
    with relay_to(port) as relay:
        index = VectorStoreIndex.from_vector_store(reopen(tmp_path, None, relay.port), WordEmbedding())
        assert_raises_during(relay.cut(), error, index)


@pytest.mark.server
def test_a_postgres_query_that_times_out(new_index):
    options = {"connect_args": {"options": "-c lock_timeout=20"}}
    index = new_index(backends.open_postgres, create_engine_kwargs=options)

    @contextmanager
    def locked(store):
        with store.client.begin() as connection:
            connection.exec_driver_sql(f"LOCK TABLE {store._table_class.__tablename__}")
            yield

    assert_raises_during(locked(index.vector_store), OperationalError, index)


def test_a_dropped_chroma_collection(new_index, tmp_path):
    index = new_index(backends.open_chroma)
    collection = index.vector_store.client

    @contextmanager
    def dropped():
        collection._client.delete_collection(collection.name)
        yield
        collection._client.create_collection(collection.name)

    assert_raises_during(dropped(), NotFoundError, index, recovers=False)


def test_a_closed_qdrant_client(new_index):
    index = new_index(backends.open_qdrant)
    assert_raises_during(after(index.vector_store.client.close), RuntimeError, index, recovers=False)


def test_a_qdrant_server_that_refuses_connections(new_index):
    index = new_index(backends.open_qdrant)
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        remote = QdrantClient(
            host="127.0.0.1", port=not_listening.getsockname()[1], check_compatibility=False
        )
        outage = after(setattr, index.vector_store, "_client", remote)
        assert_raises_during(outage, ResponseHandlingException, index, recovers=False)


def test_a_released_milvus_collection(new_index):
    index = new_index(backends.open_milvus)

    @contextmanager
    def released(store):
        store.client.release_collection(store.collection_name)
        yield
        store.client.load_collection(store.collection_name)

    assert_raises_during(released(index.vector_store), MilvusException, index)


def test_a_dropped_milvus_collection(new_index):
    index = new_index(backends.open_milvus)
    outage = after(index.vector_store.clear)
    assert_raises_during(outage, MilvusException, index, recovers=False)


def test_a_lancedb_folder_that_is_out_of_reach(new_index, tmp_path):
    index = new_index(backends.open_lancedb)

    @contextmanager
    def moved(table):
        away = table.rename(tmp_path / "away")
        yield
        away.rename(table)

    assert_raises_during(moved(tmp_path / "vectors.lance"), (RuntimeError, ValueError), index)
