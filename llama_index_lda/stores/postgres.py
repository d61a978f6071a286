"""PostgreSQL with pgvector."""

import json
import math
import threading
from collections.abc import Iterator, Sequence
from typing import Any

from llama_index.core import VectorStoreIndex
from llama_index.core.schema import BaseNode
from llama_index.core.vector_stores import FilterOperator, MetadataFilter, VectorStoreQuery
from llama_index.vector_stores.postgres.base import DBEmbeddingRow
from sqlalchemy import (
    ARRAY,
    Boolean,
    Connection,
    Row,
    and_,
    any_,
    inspect,
    label,
    literal,
    select,
    text,
    true,
)

from llama_index_lda.stores.expressions import escape_values
from llama_index_lda.stores.native import NativeAdapter, Scored

# An HNSW scan returns at most ef_search rows. These are pgvector's default and its limit.
DEFAULT_EF_SEARCH, MAX_EF_SEARCH = 40, 1000
WIDEN_SEARCH = text(
    "SELECT set_config('hnsw.ef_search',"
    " greatest(nullif(current_setting('hnsw.ef_search', true), '')::int, :rows)::text, true)"
)


class PostgresAdapter(NativeAdapter):
    page_size = 2000

    def __init__(self, index: VectorStoreIndex) -> None:
        super().__init__(index)
        self._table = self.store._table_class.__table__
        self._keys = PrimaryKeys(self._table)
        self._created = False

    @classmethod
    def supports(cls, store: Any) -> bool:
        return store._customize_query_fn is None

    def iter_nodes(self) -> Iterator[BaseNode]:
        if not self._has_table():
            return
        self._keys = PrimaryKeys(self._table)  # forgets deleted rows
        key = self._table.c.id
        first_page = select(key, *self._node_columns).order_by(key).limit(self.page_size)
        page = first_page
        while True:
            with self.store._engine.connect() as connection:
                rows = connection.execute(page).all()
            if not rows:
                return
            yield from self._to_nodes(rows)
            page = first_page.where(key > rows[-1].id)

    def _nearest(self, query: VectorStoreQuery) -> Scored:
        if not self._has_table():
            return []
        distance = self._distance(query)
        nearest = (
            select(self._table.c.node_id, distance).where(self._allowed(query)).limit(query.similarity_top_k)
        )
        ef_search = (self.store.hnsw_kwargs or {}).get("hnsw_ef_search", DEFAULT_EF_SEARCH)
        with self.store._engine.connect() as connection:
            connection.execute(
                WIDEN_SEARCH, {"rows": min(max(ef_search, query.similarity_top_k), MAX_EF_SEARCH)}
            )
            rows = connection.execute(nearest.order_by(distance)).all()
            if len(rows) < query.similarity_top_k:
                # pgvector filters after its index has chosen the rows. No index serves `distance + 0`.
                rows = connection.execute(nearest.order_by(distance + 0)).all()
        return _to_scored(rows)

    def _score(self, query: VectorStoreQuery, node_ids: list[str]) -> Scored:
        return _to_scored(self._look_up(query, node_ids, [self._table.c.node_id, self._distance(query)]))

    def _read(self, query: VectorStoreQuery, node_ids: list[str]) -> list[BaseNode]:
        return self._to_nodes(self._look_up(query, node_ids, self._node_columns))

    def _look_up(self, query: VectorStoreQuery, node_ids: list[str], columns: list[Any]) -> list[Row[Any]]:
        """The allowed rows of these nodes, oldest first."""
        if not self._has_table():
            return []
        key, node_id = self._table.c.id, self._table.c.node_id
        # The filter is a column, to tell a row that it hides from one whose key is not known.
        wanted = select(key, label("allowed", self._allowed(query), Boolean), *columns).order_by(key)
        with self.store._engine.connect() as connection:
            keys = self._keys.of(node_ids, connection)
            rows = list(connection.execute(wanted.where(_among(key, keys), _among(node_id, node_ids))))
            if missing := set(node_ids) - {row.node_id for row in rows}:
                late = connection.execute(wanted.where(_among(node_id, list(missing)))).all()
                self._keys.add(late)
                rows += late
        return [row for row in rows if row.allowed]

    def _has_table(self) -> bool:
        """The store creates its table on first use, which reading it should not set off."""
        if not self._created:
            self.store._connect()
            tables = inspect(self.store._engine)
            self._created = not self.store.perform_setup or tables.has_table(
                self._table.name, self._table.schema
            )
        return self._created

    def _allowed(self, query: VectorStoreQuery) -> Any:
        conditions = []
        if query.filters and query.filters.filters:
            conditions.append(self.store._recursively_apply_filters(escape_values(query.filters, _escape)))
        if query.doc_ids:
            conditions.append(self._table.c.metadata_["ref_doc_id"].astext.in_(query.doc_ids))
        return and_(true(), *conditions)

    def _distance(self, query: VectorStoreQuery) -> Any:
        return self._table.c.embedding.cosine_distance(query.query_embedding).label("distance")

    @property
    def _node_columns(self) -> list[Any]:
        return [self._table.c.node_id, self._table.c.text, self._table.c.metadata_]

    def _to_nodes(self, rows: Sequence[Row[Any]]) -> list[BaseNode]:
        parsed = [DBEmbeddingRow(row.node_id, row.text, row.metadata_ or {}, {}, 0.0) for row in rows]
        return self.store._db_rows_to_query_result(parsed).nodes


class PrimaryKeys:
    """Where each node's rows are. The table has no index on node_id, so a search by it reads every row.

    The keys are only hints: a row may be gone, or commit after rows with higher keys.
    """

    def __init__(self, table: Any) -> None:
        self._rows = select(table.c.id, table.c.node_id)
        self._key = table.c.id
        self._keys: dict[str, tuple[int, ...]] = {}
        self._highest = 0
        self._lock = threading.Lock()

    def of(self, node_ids: list[str], connection: Connection) -> list[int]:
        new_rows = connection.execute(self._rows.where(self._key > self._highest)).all()
        self.add(new_rows)
        self._highest = max((row.id for row in new_rows), default=self._highest)
        return [key for node_id in node_ids for key in self._keys.get(node_id, ())]

    def add(self, rows: Sequence[Row[Any]]) -> None:
        with self._lock:
            for row in rows:
                self._keys[row.node_id] = tuple({*self._keys.get(row.node_id, ()), row.id})


def _among(column: Any, values: list[Any]) -> Any:
    return column == any_(literal(values, ARRAY(column.type)))


def _to_scored(rows: Sequence[Row[Any]]) -> Scored:
    # A missing or zero vector has no cosine.
    return [
        (row.node_id, 0.0 if row.distance is None or math.isnan(row.distance) else 1 - row.distance)
        for row in rows
    ]


def _escape(comparison: MetadataFilter) -> object:
    def quoted(value: object) -> object:
        if not isinstance(value, str):
            return value
        if comparison.operator == FilterOperator.CONTAINS:
            value = json.dumps(value)[1:-1]
        return value.replace("'", "''").replace(":", r"\:")  # SQLAlchemy reads :word as a parameter

    value = comparison.value
    return [quoted(item) for item in value] if isinstance(value, list) else quoted(value)
