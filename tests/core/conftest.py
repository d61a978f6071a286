import pytest

from llama_index_lda import TopicIndex
from tests.core.apps import index_of
from tests.stores.corpus import FIT, make_nodes


@pytest.fixture(scope="session")
def nodes():
    return make_nodes(1200)


@pytest.fixture(scope="session")
def index(nodes):
    """Shared, so not to be written."""
    return index_of(nodes)


@pytest.fixture(scope="session")
def topics(index):
    return TopicIndex.from_index(index, **FIT)
