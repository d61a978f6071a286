"""Imports of optional packages, with an error that names the extra to install."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This needs the '{extra}' extra of llama-index-lda, which brings {error.name}. "
            f'In a clone, run pip install ".[{extra}]"',
            name=error.name,
        ) from error
