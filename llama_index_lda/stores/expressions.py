"""Metadata filters for the stores that take them as text."""

from collections.abc import Callable

from llama_index.core.vector_stores import FilterCondition, MetadataFilter, MetadataFilters


def escape_values(filters: MetadataFilters, escape: Callable[[MetadataFilter], object]) -> MetadataFilters:
    """A copy with each value replaced by `escape(filter)`, since the stores paste values in as they are."""
    escaped = [
        escape_values(part, escape)
        if isinstance(part, MetadataFilters)
        else part.model_copy(update={"value": escape(part)})
        for part in filters.filters
    ]
    return filters.model_copy(update={"filters": escaped})


def to_expression(filters: MetadataFilters, translate: Callable[[MetadataFilters], str]) -> str:
    """Joins the store's translation of each comparison.

    The Milvus and LanceDB packages drop a NOT, and so return just the nodes that it should hide.
    """
    parts = [
        to_expression(part, translate)
        if isinstance(part, MetadataFilters)
        else translate(MetadataFilters(filters=[part]))
        for part in filters.filters
    ]
    if filters.condition == FilterCondition.OR:
        return _join("or", parts)
    if filters.condition == FilterCondition.NOT:
        excluded = _join("or", parts)
        return excluded and f"not ({excluded})"
    return all_of(parts)


def all_of(parts: list[str]) -> str:
    return _join("and", parts)


def _join(operator: str, parts: list[str]) -> str:
    parts = [part for part in parts if part]
    return parts[0] if len(parts) == 1 else f" {operator} ".join(f"({part})" for part in parts)
