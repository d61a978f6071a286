"""Small LlamaIndex apps to put the retriever in."""

from llama_index.core import VectorStoreIndex
from llama_index.core.schema import TextNode

from llama_index_lda import LDARetriever
from tests.stores.corpus import FIT, WordEmbedding


def index_of(nodes, **settings):
    return VectorStoreIndex(nodes, embed_model=WordEmbedding(), **settings)


def retriever_of(index, **arguments):
    return LDARetriever.from_defaults(index, **FIT | arguments)


def numbered(texts):
    return [TextNode(id_=str(number), text=text) for number, text in enumerate(texts)]


def ids(hits):
    return [hit.node.node_id for hit in hits]


def outcome(retriever, question):
    return [(hit.node_id, hit.score) for hit in retriever.retrieve(question)]
