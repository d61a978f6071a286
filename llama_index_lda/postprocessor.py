"""`LDAPostprocessor`: the same ranking over nodes that any retriever returned."""

from typing import Any, Self

from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.schema import NodeWithScore, QueryBundle
from pydantic import BaseModel, ConfigDict, Field, model_validator

from llama_index_lda.options import Method, RankOptions
from llama_index_lda.search.rerank import rerank
from llama_index_lda.topic_index import TopicIndex


class LDAPostprocessor(BaseNodePostprocessor):
    """Reranks nodes by their words and topics, or with `method="cosine"` drops those on other topics.

    Give it about 50 nodes. They need not be in the topic index, which it never changes, nor have scores.
    Options left as None have the retriever's defaults.
    """

    model_config = ConfigDict(arbitrary_types_allowed=True, extra="forbid", validate_assignment=True)

    topic_index: TopicIndex = Field(exclude=True)
    top_n: int | None = Field(default=None, ge=1, description="How many nodes to keep; None keeps all.")
    method: Method = "likelihood"
    threshold: float | None = None
    lexical_weight: float | None = None
    topic_weight: float | None = None

    @classmethod
    def class_name(cls) -> str:
        return "LDAPostprocessor"

    def __getstate__(self) -> dict[str, Any]:
        # LlamaIndex's own would strip from this object a topic index whose tokenizer is a lambda.
        return BaseModel.__getstate__(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        BaseModel.__setstate__(self, state)

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        self._options()
        return self

    def _options(self) -> RankOptions:
        given: dict[str, Any] = {name: vars(self).get(name) for name in RankOptions.model_fields}
        return RankOptions(**{name: value for name, value in given.items() if value is not None})

    def _postprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        text = query_bundle.query_str if query_bundle else ""
        return rerank(
            self.topic_index.corpus, text, nodes, self.top_n or len(nodes), self._options()
        ).scored_nodes()
