"""The stop signal. A thread keeps it, so that it reaches a tool that blocks the event loop or runs outside it."""

import asyncio
import os
import threading
from collections.abc import Callable
from typing import Generic, Literal, TypeVar

from ._agent import Agent
from ._io import Blocking

Event = TypeVar("Event", threading.Event, asyncio.Event)


class AnyLoopEvent(asyncio.Event):
    """An event that a thread may set, and any loop may wait for."""

    async def wait(self) -> Literal[True]:
        while not self.is_set():  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        return True


class StopWatch(Generic[Event]):
    def __init__(self, agent: Agent, new_event: Callable[[], Event]) -> None:
        self._agent = agent
        self._new_event: Callable[[], Event] = new_event
        self._threads: dict[int, threading.Thread] = {}
        self.event: Event = new_event()
        self.reason: str | None = None

    def start(self) -> None:
        """Once in each process."""
        if os.getpid() in self._threads:
            return
        thread = threading.Thread(target=self._watch, name="holdpoint-stops", daemon=True)
        if self._threads.setdefault(os.getpid(), thread) is thread:
            _restarts.add(self.start)
            thread.start()

    def _watch(self) -> None:
        blocking = Blocking()
        try:
            blocking.run(self._agent.watch_stops(self._hear))
        finally:
            blocking.close()
            _restarts.discard(self.start)

    def _hear(self, stop: str | None) -> None:
        if stop:
            self.reason = stop
            self.event.set()
        elif self.event.is_set():
            # Work that holds the old event stays stopped.
            self.event = self._new_event()


_restarts: set[Callable[[], None]] = set()


def _restart_watches() -> None:
    """A forked child has its parent's events, but not the threads that set them."""
    for start in list(_restarts):
        start()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_restart_watches)
