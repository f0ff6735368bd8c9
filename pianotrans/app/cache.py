"""A small cache whose concurrent requests for one key share one computation."""

import hashlib
import json
import threading
from collections.abc import Callable
from typing import Any, TypeVar

_Value = TypeVar("_Value")


class ResultCache:
    """It keeps the `max_count` results that were last used. A failure is not kept."""

    def __init__(self, max_count: int) -> None:
        self._max_count = max_count
        self._entries: dict[str, tuple[threading.Lock, list]] = {}
        self._lock = threading.Lock()

    def get_result(self, key: str, compute: Callable[[], _Value]) -> _Value:
        with self._lock:
            entry = self._entries.pop(key, None) or (threading.Lock(), [])
            self._entries[key] = entry
            if len(self._entries) > self._max_count:
                del self._entries[next(iter(self._entries))]
        lock, results = entry
        with lock:
            if not results:
                results.append(compute())
        return results[0]


def compute_key(*values: Any) -> str:
    """Return a hash of JSON-serializable `values`."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]
