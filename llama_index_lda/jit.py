"""How every numba kernel in the package is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[F], F]:
    """Compile serially and without the GIL: numba's own thread pool aborts when two threads enter it."""

    def compile_lazily(function: F) -> F:
        settings = {"nogil": True, "error_model": "numpy", **options}
        try:
            return cast(F, numba.njit(cache=True, **settings)(function))
        except RuntimeError:  # No cache folder can be written.
            return cast(F, numba.njit(**settings)(function))

    return compile_lazily
