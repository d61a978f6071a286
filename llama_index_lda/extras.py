"""Imports of optional packages, with an error that says what to install."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager


def needs_extra(extra: str) -> AbstractContextManager[None]:
    return explained_if_missing(
        f"This needs the '{extra}' extra of llama-index-lda, which brings {{module}}. "
        f'In a clone, run pip install ".[{extra}]"'
    )


@contextmanager
def explained_if_missing(message: str) -> Iterator[None]:
    """`{module}` in the message stands for the one that was not found."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(message.format(module=error.name), name=error.name) from error
