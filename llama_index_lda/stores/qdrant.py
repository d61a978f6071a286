"""Qdrant, in local mode or as a server."""

import json
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple
from uuid import UUID

from llama_index.core import VectorStoreIndex
from llama_index.core.schema import BaseNode
from llama_index.core.vector_stores import VectorStoreQuery
from qdrant_client import models
from qdrant_client.local.payload_filters import check_filter
from qdrant_client.local.qdrant_local import QdrantLocal

from llama_index_lda.stores.native import Metric, NativeAdapter, Scored, from_squared_l2, score_vectors

# Local mode sorts all its points for every page, and has their text in memory already.
LOCAL_PAGE_SIZE = 10_000
METRICS: dict[str, Metric] = {"Cosine": "cosine", "Dot": "dot", "Euclid": "l2"}


class Collection(NamedTuple):
    vector_name: str
    vectors: models.VectorParams
    max_limit: int | None
    allows_exact: bool


class QdrantAdapter(NativeAdapter):
    def __init__(self, index: VectorStoreIndex) -> None:
        super().__init__(index)
        self._local = isinstance(getattr(self.store.client, "_client", None), QdrantLocal)
        self.needs_write_lock = self._local
        self._described: Collection | None = None

    @classmethod
    def supports(cls, store: Any) -> bool:
        return store.client is not None

    def iter_nodes(self) -> Iterator[BaseNode]:
        if not self.supports(self.store):
            raise ValueError(
                "This QdrantVectorStore has only an async client. Give it client=, or pass nodes=."
            )
        if self._collection() is None:
            return
        offset = None
        while True:
            points, offset = self.store.client.scroll(
                self.store.collection_name,
                limit=LOCAL_PAGE_SIZE if self._local else self.page_size,
                offset=offset,
            )
            yield from self.store.parse_to_query_result(points).nodes
            if offset is None:
                return

    def _pages(self, node_ids: list[str]) -> list[list[str]]:
        return super()._pages(node_ids) if self._collection() else []

    def _nearest(self, query: VectorStoreQuery) -> Scored:
        collection = self._collection()
        if collection is None:
            return []
        wanted, points = query.similarity_top_k, []
        step = collection.max_limit or wanted
        for offset in range(0, wanted, step):
            points += self.store.client.query_points(
                self.store.collection_name,
                query=query.query_embedding,
                using=collection.vector_name,
                query_filter=self._filter(query),
                offset=offset,
                limit=min(step, wanted - offset),
                with_payload=["_node_content"],
            ).points
            if len(points) < offset + step:
                break
        return [(_node_id(point), _similarity(point.score, collection.vectors)) for point in points]

    def _score(self, query: VectorStoreQuery, node_ids: list[str]) -> Scored:
        collection, names = self._collection(), _by_point_id(node_ids)
        if collection is None or not names:
            return []
        if self._local and collection.vectors.distance in METRICS:
            return self._score_locally(query, names, collection)
        response = self.store.client.query_points(
            self.store.collection_name,
            query=query.query_embedding,
            using=collection.vector_name,
            query_filter=self._filter_within(query, names),
            search_params=None if self._local else models.SearchParams(exact=collection.allows_exact),
            limit=len(names),
            with_payload=False,
        )
        return [(names[point.id], _similarity(point.score, collection.vectors)) for point in response.points]

    def _score_locally(
        self, query: VectorStoreQuery, names: dict[Any, str], collection: Collection
    ) -> Scored:
        vectors = {}
        for point in self._retrieve_locally(query, names, with_vectors=True):
            named = point.vector if isinstance(point.vector, dict) else {"": point.vector}
            if named.get(collection.vector_name):
                vectors[names[point.id]] = named[collection.vector_name]
        metric = METRICS[collection.vectors.distance]
        return score_vectors(list(vectors), list(vectors.values()), query, metric)

    def _read(self, query: VectorStoreQuery, node_ids: list[str]) -> list[BaseNode]:
        names = _by_point_id(node_ids)
        if not names:
            return []
        if self._local:
            points = self._retrieve_locally(query, names, with_vectors=False)
        else:
            points, _ = self.store.client.scroll(
                self.store.collection_name, scroll_filter=self._filter_within(query, names), limit=len(names)
            )
        return self.store.parse_to_query_result(points).nodes

    def _retrieve_locally(
        self, query: VectorStoreQuery, names: dict[Any, str], with_vectors: bool
    ) -> list[Any]:
        """Local mode tests an id filter on every point, so look the ids up and test only those."""
        allowed = self._filter(query)
        points = self.store.client.retrieve(
            self.store.collection_name,
            list(names),
            with_payload=allowed is not None or not with_vectors,
            with_vectors=with_vectors,
        )
        return [
            point for point in points if not allowed or check_filter(allowed, point.payload, point.id, {})
        ]

    def _filter(self, query: VectorStoreQuery) -> models.Filter | None:
        return self.store._build_query_filter(replace(query, node_ids=None))

    def _filter_within(self, query: VectorStoreQuery, names: dict[Any, str]) -> models.Filter:
        return self.store._build_query_filter(replace(query, node_ids=list(names)))

    def _collection(self) -> Collection | None:
        """None until the first insert creates it."""
        if self._described is None and self.store.client.collection_exists(self.store.collection_name):
            config = self.store.client.get_collection(self.store.collection_name).config
            named = config.params.vectors
            named = named if isinstance(named, dict) else {"": named}
            name = "" if "" in named else self.store.dense_vector_name
            if name not in named:
                raise ValueError(
                    f"The collection has no vector {name!r}. Set dense_vector_name to one of {[*named]}."
                )
            strict = config.strict_mode_config
            if not (strict and strict.enabled):
                strict = models.StrictModeConfig()
            self.page_size = min(
                filter(None, [self.page_size, strict.max_query_limit, strict.condition_max_size])
            )
            self._described = Collection(
                name, named[name], strict.max_query_limit, strict.search_allow_exact is not False
            )
        return self._described


def _similarity(score: float, vectors: models.VectorParams) -> float:
    if vectors.distance == models.Distance.EUCLID:
        return from_squared_l2(score**2)
    if vectors.distance == models.Distance.MANHATTAN:
        # A difference spread over all dimensions has an L1 length of √(2·size/π) times its L2 length.
        return from_squared_l2(score**2 * math.pi / (2 * vectors.size))
    return score


def _by_point_id(node_ids: list[str]) -> dict[Any, str]:
    """Qdrant names a point by a number or a UUID in standard spelling, and rejects any other id."""
    names: dict[Any, str] = {}
    for node_id in node_ids:
        try:
            names[str(UUID(node_id))] = node_id
        except ValueError:
            if node_id.isdecimal() and int(node_id) < 2**64:
                names[int(node_id)] = node_id
    return names


def _node_id(point: models.ScoredPoint) -> str:
    """The node keeps the spelling that its id was given in, such as a UUID without dashes."""
    content = (point.payload or {}).get("_node_content")
    return json.loads(content)["id_"] if content else str(point.id)
