from contextlib import ExitStack

import pytest

from llama_index_lda import TopicIndex
from tests.stores.backends import build_index
from tests.stores.corpus import FIT, WordEmbedding, make_nodes, vectors_of


@pytest.fixture(scope="session")
def nodes():
    return make_nodes()


@pytest.fixture(scope="session")
def shared_index(tmp_path_factory, nodes):
    """The corpus in a backend's store, built once, for tests that only read."""
    indexes = {}

    def get(backend):
        if backend.name not in indexes:
            store = stack.enter_context(
                backend.open(tmp_path_factory.mktemp(backend.name), vectors_of(nodes))
            )
            indexes[backend.name] = build_index(store, nodes, WordEmbedding())
        return indexes[backend.name]

    with ExitStack() as stack:
        yield get


@pytest.fixture
def index(backend, shared_index):
    return shared_index(backend)


@pytest.fixture
def new_index(tmp_path, nodes):
    """Makes an index that the test may change."""

    def make(open_store, contents=nodes, **options):
        store = stack.enter_context(open_store(tmp_path, vectors_of(nodes), **options))
        return build_index(store, contents, WordEmbedding())

    with ExitStack() as stack:
        yield make


@pytest.fixture(scope="session")
def topics(nodes):
    """One model of the corpus, for tests that only read."""
    return TopicIndex.from_nodes(nodes, **FIT)
