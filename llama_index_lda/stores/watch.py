"""Hearing of writes to a vector store.

LlamaIndex announces none, so the write methods of a watched store's class are wrapped, once. They behave
as before for every store that nobody watches. The store object is left alone, so it still serialises.
"""

import functools
import inspect
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Protocol

from llama_index.core.schema import BaseNode

_ADDS = "add", "async_add"
_DELETES = "delete", "adelete", "delete_nodes", "adelete_nodes", "clear", "aclear"


class Listener(Protocol):
    def on_added(self, nodes: Sequence[BaseNode]) -> None: ...


class Watch:
    """Synchronous writes hold `lock`, so a reader that holds it sees the store at rest."""

    def __init__(self, exclusive: bool) -> None:
        self.lock: AbstractContextManager[Any] = threading.RLock() if exclusive else nullcontext()
        self.writes = 0
        self.deletes = 0
        self._listeners: list[weakref.ref[Listener]] = []

    def subscribe(self, listener: Listener) -> None:
        with _registering:
            self._listeners = [*(other for other in self._listeners if other()), weakref.ref(listener)]

    @contextmanager
    def writing(self, added: Sequence[BaseNode] | None) -> Iterator[None]:
        try:
            yield
            for reference in self._listeners:
                if added and (listener := reference()):
                    listener.on_added(added)
        finally:  # A write that failed may have got part of the way.
            self.deletes += added is None
            self.writes += 1


_watches: dict[int, Watch] = {}  # By id, because stores are not hashable.
_wrapped_classes: weakref.WeakSet[type] = weakref.WeakSet()
_registering = threading.RLock()


def watch(store: Any, exclusive: bool) -> Watch:
    with _registering:
        store_class = type(store)
        if store_class not in _wrapped_classes:
            _wrapped_classes.add(store_class)
            for name in (*_ADDS, *_DELETES):
                setattr(store_class, name, _reporting(getattr(store_class, name), adds=name in _ADDS))
        if id(store) not in _watches:
            _watches[id(store)] = Watch(exclusive)
            weakref.finalize(store, _watches.pop, id(store))
        return _watches[id(store)]


def _reporting(method: Callable[..., Any], adds: bool) -> Callable[..., Any]:
    def added(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Sequence[BaseNode] | None:
        return (args[0] if args else kwargs.get("nodes", ())) if adds else None

    @functools.wraps(method)
    def write(store: Any, *args: Any, **kwargs: Any) -> Any:
        if (watcher := _watches.get(id(store))) is None:
            return method(store, *args, **kwargs)
        with watcher.lock, watcher.writing(added(args, kwargs)):
            return method(store, *args, **kwargs)

    @functools.wraps(method)
    async def async_write(store: Any, *args: Any, **kwargs: Any) -> Any:
        watcher = _watches.get(id(store))
        with watcher.writing(added(args, kwargs)) if watcher else nullcontext():
            return await method(store, *args, **kwargs)

    return async_write if inspect.iscoroutinefunction(method) else write
