"""From a question to ranked nodes: candidates, the store's similarities, and their fusion."""

import threading
import weakref

from llama_index.core import VectorStoreIndex

from llama_index_lda.search.database import DatabaseLink
from llama_index_lda.search.in_process import InProcessLink
from llama_index_lda.search.link import Link
from llama_index_lda.stores import adapter_for
from llama_index_lda.stores.in_process import InProcessAdapter
from llama_index_lda.topic_index import TopicIndex

# A link outlives its retrievers, so making one for each request is cheap. It keeps neither key alive.
_links: weakref.WeakKeyDictionary[TopicIndex, weakref.WeakKeyDictionary[VectorStoreIndex, Link | None]]
_links = weakref.WeakKeyDictionary()
_linking = threading.Lock()


def link_for(index: VectorStoreIndex, topic_index: TopicIndex) -> Link | None:
    """The one link between these two, or None if the store cannot search within ids."""
    with _linking:
        links = _links.setdefault(topic_index, weakref.WeakKeyDictionary())
        if index not in links:
            adapter, topics = adapter_for(weakref.proxy(index)), weakref.proxy(topic_index)
            if isinstance(adapter, InProcessAdapter):
                links[index] = InProcessLink(adapter, topics)
            else:
                links[index] = DatabaseLink(adapter, topics) if adapter else None
        return links[index]
