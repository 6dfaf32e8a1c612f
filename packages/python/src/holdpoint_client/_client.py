import asyncio
import functools
import inspect
import threading
from collections.abc import Callable, Mapping
from typing import Any, Generic, Self, TypeVar, overload

from ._agent import Agent, Wait
from ._errors import HoldpointError
from ._gateway import Gateway
from ._identity import Identity
from ._io import Awaiting, Blocking
from ._json import text_of
from ._proposals import Proposable, call_action
from ._steps import Flow
from ._stops import AnyLoopEvent, Event, StopWatch
from .types import Status

Function = TypeVar("Function", bound=Callable[..., Any])


def _bodies(function: Callable[..., Any]) -> tuple[object, object]:
    """What a call of a function, or of a callable object, runs."""
    return function, type(function).__call__


def _check_guardable(function: Callable[..., Any]) -> None:
    if not callable(function):
        raise TypeError(f"A {type(function).__name__} cannot be guarded. Put `guard` directly above the function.")
    bodies = (*_bodies(function), inspect.unwrap(function))
    if any(inspect.isgeneratorfunction(body) or inspect.isasyncgenfunction(body) for body in bodies):
        raise TypeError("A generator acts after its call has returned, so it cannot be guarded. Guard what it calls.")


class Client(Generic[Event]):
    """What `Holdpoint` and `AsyncHoldpoint` share. `guard` and the adapters work with either."""

    _event_type: type[Event]

    def __init__(
        self,
        credentials: Mapping[str, Any] | None = None,
        *,
        url: str | None = None,
        token: str | None = None,
        identity: Identity | None = None,
        audience: str | None = None,
        defaults: Mapping[str, object] | None = None,
        retry_seconds: float = 30,
    ) -> None:
        """Nothing is sent until the first request.

        Args:
            credentials: What `holdpoint agents add --json` prints, for `url` and `token`.
            url: The gateway. By default HOLDPOINT_URL, or else the `holdpoint up` on this machine.
            token: By default HOLDPOINT_TOKEN.
            identity: In place of a token: the path of an OIDC token, "github-actions", or a function that returns
                an OIDC token. By default HOLDPOINT_IDENTITY.
            audience: What GitHub Actions is asked for. By default HOLDPOINT_AUDIENCE, or else "holdpoint".
            defaults: Fields for every proposal, such as `session` or `context`.
            retry_seconds: How long a request is retried, under the same id, while Holdpoint cannot be reached.
        """
        if credentials is not None:
            if not isinstance(credentials, Mapping) or not credentials.get("token"):
                advice = "Pass what `holdpoint agents add --json` prints, as a dict, or else `url=` and `token=`."
                raise HoldpointError("invalid_request", f"The credentials hold no token. {advice}")
            url, token = url or credentials.get("httpUrl"), token or credentials["token"]
        gateway = Gateway(url, token, identity, audience)
        self._agent = Agent(gateway, defaults or {}, retry_seconds, is_enrolled=bool(url or token or identity))
        self._blocking = Blocking()
        self._awaiting = Awaiting(pooled=isinstance(self, AsyncHoldpoint))
        self._stops: StopWatch[Event] = StopWatch(self._agent, self._event_type)

    @property
    def signal(self) -> Event:
        """Is set on an emergency stop that covers this agent. After a resume, this property holds a new event."""
        self._stops.start()
        return self._stops.event

    @property
    def stop_reason(self) -> str | None:
        """Who ordered the latest stop that `signal` heard of, and why."""
        return self._stops.reason

    @overload
    def guard(
        self, function: Function, /, *, describe: Callable[..., Proposable | None] | None = None, wait: Wait = True
    ) -> Function: ...

    @overload
    def guard(
        self, /, *, describe: Callable[..., Proposable | None] | None = None, wait: Wait = True
    ) -> Callable[[Function], Function]: ...

    def guard(
        self,
        function: Callable[..., Any] | None = None,
        /,
        *,
        describe: Callable[..., Proposable | None] | None = None,
        wait: Wait = True,
    ) -> Any:
        """Decorates a function, sync or async: each call is proposed, waits for any approval, runs and is reported.

        A call that may not run raises `RefusedError`. It is judged as a tool with the function's name and arguments,
        unless `describe`, which gets the same arguments, returns what it amounts to. That is asked again just before
        the function runs, and must not have changed.
        """
        if function is None:
            return functools.partial(self.guard, describe=describe, wait=wait)
        if isinstance(function, staticmethod | classmethod):
            return type(function)(self.guard(function.__func__, describe=describe, wait=wait))
        _check_guardable(function)
        is_async = any(map(inspect.iscoroutinefunction, _bodies(function)))

        def call(args: tuple[object, ...], kwargs: dict[str, object]) -> Flow[Any]:
            def action() -> Proposable:
                described = describe(*args, **kwargs) if describe else None
                return call_action(function, args, kwargs) if described is None else described

            id = yield from self._agent.admit(action, wait)
            defer = None if is_async else self._awaiting.run
            return (yield from self._agent.run_and_report(id, lambda: function(*args, **kwargs), defer=defer))

        async def awaiting(*args: object, **kwargs: object) -> Any:
            return await self._awaiting.run(call(args, kwargs))

        def blocking(*args: object, **kwargs: object) -> Any:
            return self._blocking.run(call(args, kwargs))

        return functools.wraps(function)(awaiting if is_async else blocking)


class Holdpoint(Client[threading.Event]):
    """An agent's connection, which threads may share. A string is a shell command.

    `wait` is a number of seconds, or True for as long as it takes. Interrupting a wait withdraws the proposal.
    """

    _event_type = threading.Event

    def propose(self, proposal: Proposable, *, wait: Wait = False) -> Status:
        """Asks whether the agent may run an action itself. Run it only if `may_run(status)`."""
        return self._blocking.run(self._agent.propose(proposal, wait))

    def run(self, proposal: Proposable, *, wait: Wait = True) -> Status:
        """Has the executor run an action, and waits for its end."""
        return self._blocking.run(self._agent.propose(proposal, wait, "executor"))

    def status(self, id: str, *, wait: Wait = False) -> Status:
        return self._blocking.run(self._agent.status(id, wait))

    def report(
        self, id: str, exit_code: int, *, output: str | bytes | None = None, error: str | bytes | None = None
    ) -> Status:
        """Says how an action went that the agent ran itself."""
        return self._blocking.run(self._agent.report(id, (exit_code, text_of(output), text_of(error))))

    def cancel(self, id: str) -> Status:
        return self._blocking.run(self._agent.cancel(id))

    def close(self) -> None:
        self._agent.closed = True
        self._blocking.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncHoldpoint(Client[asyncio.Event]):
    """`Holdpoint` for asyncio. Cancelling a task that waits withdraws its proposal."""

    _event_type = AnyLoopEvent

    async def propose(self, proposal: Proposable, *, wait: Wait = False) -> Status:
        """Asks whether the agent may run an action itself. Run it only if `may_run(status)`."""
        return await self._awaiting.run(self._agent.propose(proposal, wait))

    async def run(self, proposal: Proposable, *, wait: Wait = True) -> Status:
        """Has the executor run an action, and waits for its end."""
        return await self._awaiting.run(self._agent.propose(proposal, wait, "executor"))

    async def status(self, id: str, *, wait: Wait = False) -> Status:
        return await self._awaiting.run(self._agent.status(id, wait))

    async def report(
        self, id: str, exit_code: int, *, output: str | bytes | None = None, error: str | bytes | None = None
    ) -> Status:
        """Says how an action went that the agent ran itself."""
        return await self._awaiting.run(self._agent.report(id, (exit_code, text_of(output), text_of(error))))

    async def cancel(self, id: str) -> Status:
        return await self._awaiting.run(self._agent.cancel(id))

    async def close(self) -> None:
        self._agent.closed = True
        self._blocking.close()
        await self._awaiting.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
