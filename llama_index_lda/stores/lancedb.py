"""LanceDB."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from llama_index.core.schema import BaseNode, NodeRelationship, RelatedNodeInfo, TextNode
from llama_index.core.vector_stores import MetadataFilter, VectorStoreQuery
from llama_index.core.vector_stores.utils import legacy_metadata_dict_to_node, metadata_dict_to_node
from llama_index.vector_stores.lancedb.base import _to_lance_filter
from numpy.typing import NDArray

from llama_index_lda.stores.expressions import all_of, escape_values, to_expression
from llama_index_lda.stores.native import Metric, NativeAdapter, Scored, exp_of_distance, score_vectors


class LanceDBAdapter(NativeAdapter):
    page_size = 4096  # each page of ids costs a scan of the id column

    @classmethod
    def supports(cls, store: Any) -> bool:
        return store.query_type == "vector"

    def iter_nodes(self) -> Iterator[BaseNode]:
        if self.store._table is None:
            return
        columns = [name for name in self.store.table.schema.names if name != self.store.vector_column_name]
        for batch in self.store.table.search().select(columns).limit(None).to_batches(self.page_size):
            yield from map(self._to_node, batch.to_pylist())

    def to_scores(self, similarities: NDArray[np.float64]) -> NDArray[np.float64]:
        return exp_of_distance(similarities, self._metric())

    def _nearest(self, query: VectorStoreQuery) -> Scored:
        if self.store._table is None:
            return []
        column = self.store.vector_column_name
        search = (
            self.store.table.search(query.query_embedding, vector_column_name=column)
            .select(["id", column, "_distance"])
            .where(self._where(query) or None)
            .limit(query.similarity_top_k)
            .minimum_nprobes(self.store.nprobes)
            .maximum_nprobes(0)  # goes on to more partitions while a filter leaves too few rows
        )
        if self.store.refine_factor is not None:
            search = search.refine_factor(self.store.refine_factor)
        # A quantised index's distances are not on the scale of exact ones, so score the vectors.
        return self._score_rows(search.to_arrow(), query)

    def _score(self, query: VectorStoreQuery, node_ids: list[str]) -> Scored:
        rows = self._scan(query, node_ids).select(["id", self.store.vector_column_name]).to_arrow()
        return self._score_rows(rows, query)

    def _read(self, query: VectorStoreQuery, node_ids: list[str]) -> list[BaseNode]:
        return [self._to_node(row) for row in self._scan(query, node_ids).to_arrow().to_pylist()]

    def _pages(self, node_ids: list[str]) -> list[list[str]]:
        return [] if self.store._table is None else super()._pages(node_ids)

    def _scan(self, query: VectorStoreQuery, node_ids: list[str]) -> Any:
        return (
            self.store.table.search().where(all_of([_among("id", node_ids), self._where(query)])).limit(None)
        )

    def _where(self, query: VectorStoreQuery) -> str:
        translate = partial(_to_lance_filter, metadata_keys=self.store._metadata_keys)
        filters = to_expression(escape_values(query.filters, _escape), translate) if query.filters else ""
        return all_of([filters, _among(self.store.doc_id_key, query.doc_ids) if query.doc_ids else ""])

    def _score_rows(self, rows: pa.Table, query: VectorStoreQuery) -> Scored:
        rows = rows.drop_null()
        if not len(rows):
            return []
        values = rows[self.store.vector_column_name].combine_chunks().flatten().to_numpy()
        return score_vectors(rows["id"].to_pylist(), values.reshape(len(rows), -1), query, self._metric())

    def _metric(self) -> Metric:
        """That of the vector index, which may be built at any time. Without one LanceDB uses L2."""
        for index in self.store.table.list_indices() if self.store._table is not None else []:
            if index.columns == [self.store.vector_column_name]:
                return self.store.table.index_stats(index.name).distance_type
        return "l2"

    def _to_node(self, row: dict[str, Any]) -> BaseNode:
        stored = row.get("metadata") or {}
        if stored.get("_node_content"):
            node = metadata_dict_to_node(stored)
            node.embedding = row.get(self.store.vector_column_name)
            return node
        metadata, span, _ = legacy_metadata_dict_to_node(stored, text_key=self.store.text_key)
        source = row.get(self.store.doc_id_key)
        return TextNode(
            id_=row["id"],
            text=row[self.store.text_key] or "",
            metadata=metadata,
            start_char_idx=span.get("start"),
            end_char_idx=span.get("end"),
            relationships={NodeRelationship.SOURCE: RelatedNodeInfo(node_id=source)} if source else {},
        )


def _among(column: str, values: list[str]) -> str:
    quoted = ",".join("'" + value.replace("'", "''") + "'" for value in values)
    return f"`{column}` IN ({quoted})"


def _escape(comparison: MetadataFilter) -> object:
    """The package escapes only the strings in a list."""
    value = comparison.value
    return value.replace("'", "''") if isinstance(value, str) else value
