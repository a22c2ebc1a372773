"""Answers that take long to work out are shared for a while."""

import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

Answer = TypeVar("Answer")

_REST = 50
_LONGEST_SECONDS = 10


class Memo(Generic[Answer]):
    """Keeps an answer 50 times as long as it took, so that viewers cannot slow the stream down."""

    def __init__(self, work: Callable[[], Answer]) -> None:
        self._work = work
        self._lock = threading.Lock()
        self._fresh_until = 0.0

    def __call__(self) -> Answer:
        with self._lock:
            if (started := time.monotonic()) >= self._fresh_until:
                self._answer = self._work()
                now = time.monotonic()
                self._fresh_until = now + min(_REST * (now - started), _LONGEST_SECONDS)
            return self._answer
