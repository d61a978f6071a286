"""The words and topics of a set of nodes."""

from llama_index_lda.topic_index.index import TopicIndex

__all__ = ["TopicIndex"]
