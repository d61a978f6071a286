"""Milvus Lite and Milvus servers."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from llama_index.core.schema import BaseNode
from llama_index.core.vector_stores import FilterOperator, MetadataFilter, VectorStoreQuery
from llama_index.vector_stores.milvus.base import MILVUS_ID_FIELD as ID
from llama_index.vector_stores.milvus.base import _to_milvus_filter
from pymilvus import DataType

from llama_index_lda.stores.expressions import all_of, escape_values, to_expression
from llama_index_lda.stores.native import Metric, NativeAdapter, Scored, from_squared_l2, score_vectors

MAX_RESULTS = 16_384  # a server's limit for one search or query
METRICS: dict[str, Metric] = {"IP": "dot", "COSINE": "cosine", "L2": "l2"}
# A server refuses a search in which one of these is below the number of results.
SEARCH_WIDTHS = {"ef", "search_list", "reorder_k"}
ESCAPES = str.maketrans({"\\": r"\\", "\n": r"\n", "\r": r"\r"})


class MilvusAdapter(NativeAdapter):
    @classmethod
    def supports(cls, store: Any) -> bool:
        if not store.enable_dense or {"radius", "offset"} & {
            *store.search_config,
            *store.search_config.get("params", {}),
        }:
            return False
        fields = _fields(store)
        return (
            _has_id_key(fields) and fields.get(store.embedding_field, {}).get("type") == DataType.FLOAT_VECTOR
        )

    def iter_nodes(self) -> Iterator[BaseNode]:
        if not _has_id_key(_fields(self.store)):
            raise ValueError(
                f"This Milvus collection's primary key is not named {ID!r}. Pass nodes= instead."
            )
        for page in self._iter_ids(VectorStoreQuery()):
            yield from self._read(VectorStoreQuery(), page)

    def _nearest(self, query: VectorStoreQuery) -> Scored:
        limit = min(query.similarity_top_k, MAX_RESULTS)
        [hits] = self.store.client.search(
            self.store.collection_name,
            data=[query.query_embedding],
            anns_field=self.store.embedding_field,
            filter=self._expression(query),
            limit=limit,
            search_params=_widened(self.store.search_config, limit),
            output_fields=[ID],
        )
        exhaustive = self._index["index_type"] == "FLAT" and limit == query.similarity_top_k
        if len(hits) < query.similarity_top_k and not exhaustive:
            # The cells that an approximate index visits may hold few of the nodes that a filter allows.
            return [pair for page in self._iter_ids(query) for pair in self._score(query, page)]
        l2 = self._index["metric_type"] == "L2"
        return [(str(hit[ID]), from_squared_l2(hit["distance"]) if l2 else hit["distance"]) for hit in hits]

    def _score(self, query: VectorStoreQuery, node_ids: list[str]) -> Scored:
        rows = self._rows(query, node_ids, [self.store.embedding_field])
        vectors = [row[self.store.embedding_field] for row in rows]
        return score_vectors(
            [str(row[ID]) for row in rows], vectors, query, METRICS[self._index["metric_type"]]
        )

    def _read(self, query: VectorStoreQuery, node_ids: list[str]) -> list[BaseNode]:
        _, fields = self.store._prepare_before_search(VectorStoreQuery())
        hits = [
            {"id": row[ID], "distance": 0.0, "entity": row} for row in self._rows(query, node_ids, fields)
        ]
        nodes, _, keys = self.store._parse_from_milvus_results([hits])
        for node, key in zip(nodes, keys, strict=True):
            node.id_ = str(key)  # a row without node content would get a new random id each time
        return nodes

    def _rows(self, query: VectorStoreQuery, node_ids: list[str], fields: list[str]) -> list[dict[str, Any]]:
        keys = (
            [int(key) for key in node_ids if key.removeprefix("-").isdecimal()]
            if self._numeric_ids
            else node_ids
        )
        if not keys:
            return []
        expression = all_of([_among(ID, keys), self._expression(query)])
        return list(
            self.store.client.query(self.store.collection_name, filter=expression, output_fields=fields)
        )

    def _iter_ids(self, query: VectorStoreQuery) -> Iterator[list[str]]:
        """Pages of the allowed ids. `query_iterator` asks the same way, but leaves its cursor unescaped."""
        after = ""
        while rows := self.store.client.query(
            self.store.collection_name,
            filter=all_of([after, self._expression(query)]),
            output_fields=[ID],
            limit=MAX_RESULTS,
            iterator="True",
            reduce_stop_for_best="True",
        ):
            keys = [row[ID] for row in rows]
            yield from self._pages([str(key) for key in keys])
            after = f"{ID} > {_literal(max(keys))}"

    def _expression(self, query: VectorStoreQuery) -> str:
        filters = (
            to_expression(escape_values(query.filters, _escape), _to_milvus_filter) if query.filters else ""
        )
        return all_of([filters, _among(self.store.doc_id_field, query.doc_ids) if query.doc_ids else ""])

    @cached_property
    def _index(self) -> dict[str, Any]:
        """The metric is the index's: `store.similarity_metric` says IP of any collection opened by name."""
        client, collection = self.store.client, self.store.collection_name
        return client.describe_index(
            collection, client.list_indexes(collection, self.store.embedding_field)[0]
        )

    @cached_property
    def _numeric_ids(self) -> bool:
        return _fields(self.store)[ID]["type"] == DataType.INT64


def _fields(store: Any) -> dict[str, dict[str, Any]]:
    return {
        field["name"]: field for field in store.client.describe_collection(store.collection_name)["fields"]
    }


def _has_id_key(fields: dict[str, dict[str, Any]]) -> bool:
    return fields.get(ID, {}).get("is_primary", False)


def _widened(config: dict[str, Any], limit: int) -> dict[str, Any]:
    widened = {name: max(value, limit) if name in SEARCH_WIDTHS else value for name, value in config.items()}
    return widened | {"params": _widened(config["params"], limit)} if "params" in config else widened


def _among(field: str, values: list[Any]) -> str:
    return f"{field} in [{','.join(map(_literal, values))}]"


def _literal(value: str | int) -> str:
    return '"' + value.translate(ESCAPES).replace('"', r"\"") + '"' if isinstance(value, str) else str(value)


def _escape(comparison: MetadataFilter) -> object:
    """The package escapes lists, and the quotes in all but a text match."""
    if not isinstance(comparison.value, str):
        return comparison.value
    escaped = comparison.value.translate(ESCAPES)
    return escaped.replace("'", r"\'") if comparison.operator == FilterOperator.TEXT_MATCH else escaped
