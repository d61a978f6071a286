"""How every numba kernel in the package is compiled."""

from collections.abc import Callable
from typing import Any

import numba

Kernel = Callable[..., Any]


def kernel(**options: Any) -> Callable[[Kernel], Kernel]:
    """Compile serially and without the GIL: numba's own thread pool aborts when two threads enter it."""

    def compile_lazily(function: Kernel) -> Kernel:
        settings = {"nogil": True, "error_model": "numpy", **options}
        try:
            return numba.njit(cache=True, **settings)(function)
        except RuntimeError:  # No cache folder can be written.
            return numba.njit(**settings)(function)

    return compile_lazily
