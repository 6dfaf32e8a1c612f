"""The protocol is written once, as generators that yield what they need done. `_io` does it, blocking or not."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")

ANSWER_SECONDS = 10.0


@dataclass(frozen=True)
class Send:
    """One HTTP request, a POST if it has a body. It gives an `httpx.Response`, or raises `httpx.HTTPError`."""

    url: str
    token: str | None = field(default=None, repr=False)
    body: bytes | None = field(default=None, repr=False)
    timeout: float = ANSWER_SECONDS


@dataclass(frozen=True)
class Sleep:
    seconds: float


@dataclass(frozen=True)
class Fetch:
    """Calls a function that may block, and so must stay off an event loop."""

    function: Callable[[], object]


@dataclass(frozen=True)
class Act:
    """Runs the caller's action, which is awaited where the flow is."""

    function: Callable[[], Any]


Step: TypeAlias = Send | Sleep | Fetch | Act
Flow: TypeAlias = Generator[Step, Any, T]
