"""Metadata filters for the stores in this process, which leave them to us."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from llama_index.core.vector_stores import FilterCondition, MetadataFilters, VectorStoreQuery
from llama_index.core.vector_stores.utils import build_metadata_filter_fn
from numpy.typing import NDArray

from llama_index_lda.stores.base import Mask

Metadata = Mapping[str, Any]
Test = Callable[[Metadata], bool]

_REMEMBERED = 64


def compile_filters(query: VectorStoreQuery) -> Test:
    """Whether a node's metadata passes the query's `filters` and `doc_ids`."""
    passes = _compile(query.filters)
    if query.doc_ids is None:
        return passes
    documents = set(query.doc_ids)
    return lambda metadata: metadata.get("ref_doc_id") in documents and passes(metadata)


class FilterMasks:
    """Which nodes pass a filter, at one state of a store. Nodes with equal values are tested as one."""

    def __init__(
        self, node_ids: NDArray[Any], present: Mask, look_up: Callable[[str], Metadata | None]
    ) -> None:
        self._node_ids, self._present, self._look_up = node_ids, present, look_up
        self._groups: dict[frozenset[str], tuple[NDArray[np.int32], list[Metadata | None]]] = {}
        self._masks: dict[str, Mask] = {}

    def passing(self, query: VectorStoreQuery) -> Mask:
        name = repr((query.filters, query.doc_ids))
        if name in self._masks:
            return self._masks[name]
        keys = frozenset([*_keys(query.filters), *["ref_doc_id"] * (query.doc_ids is not None)])
        groups, examples = self._groups.get(keys) or self._grouped(keys)
        passes, mask = compile_filters(query), self._present.copy()
        mask[self._present] = np.array([one is not None and passes(one) for one in examples], np.bool_)[
            groups
        ]
        if None not in examples:  # Otherwise a write is half done.
            _remember(self._groups, keys, (groups, examples))
            _remember(self._masks, name, mask)
        return mask

    def _grouped(self, keys: frozenset[str]) -> tuple[NDArray[np.int32], list[Metadata | None]]:
        """Each present node's group, and one node's metadata for each group."""
        found = list(map(self._look_up, self._node_ids[self._present]))
        values = ["" if metadata is None else repr([*map(metadata.get, keys)]) for metadata in found]
        examples = dict(zip(values, found, strict=True))
        numbers = dict(zip(examples, range(len(examples)), strict=True))
        return np.fromiter(map(numbers.__getitem__, values), np.int32), list(examples.values())


def _remember(memory: dict[Any, Any], key: object, value: object) -> None:
    memory[key] = value
    if len(memory) > _REMEMBERED:
        del memory[next(iter(memory))]


def _keys(filters: MetadataFilters | None) -> list[str]:
    parts = filters.filters if filters else []
    return [
        key for part in parts for key in (_keys(part) if isinstance(part, MetadataFilters) else [part.key])
    ]


def _compile(filters: MetadataFilters | None) -> Test:
    """LlamaIndex's own test, extended to the nested filters that it refuses."""
    if filters is None or not any(isinstance(part, MetadataFilters) for part in filters.filters):
        return build_metadata_filter_fn(lambda metadata: metadata, filters)  # type: ignore[arg-type,return-value]
    parts = [
        _compile(part if isinstance(part, MetadataFilters) else MetadataFilters(filters=[part]))
        for part in filters.filters
    ]
    if filters.condition in (FilterCondition.OR, FilterCondition.NOT):
        wanted = filters.condition == FilterCondition.OR
        return lambda metadata: any(part(metadata) for part in parts) == wanted
    return lambda metadata: all(part(metadata) for part in parts)
