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
from ._proposals import Proposable, call_action
from ._steps import Flow
from .types import Status

Function = TypeVar("Function", bound=Callable[..., Any])
Event = TypeVar("Event", threading.Event, asyncio.Event)


class Client(Generic[Event]):
    """What `Holdpoint` and `AsyncHoldpoint` share. `guard` and the adapters work with either."""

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
        self._signal: Event | None = None
        self.stop_reason: str | None = None
        """Who ordered the latest stop that `signal` heard of, and why."""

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
        unless `describe`, which gets the same arguments, returns what it amounts to.
        """
        if function is None:
            return functools.partial(self.guard, describe=describe, wait=wait)
        bodies = (function, type(function).__call__)
        if any(inspect.isgeneratorfunction(body) or inspect.isasyncgenfunction(body) for body in bodies):
            raise TypeError(
                "A generator acts after its call has returned, so it cannot be guarded. Guard what it calls."
            )

        def call(args: tuple[object, ...], kwargs: dict[str, object]) -> Flow[Any]:
            described = describe(*args, **kwargs) if describe else None
            id = yield from self._agent.admit(
                call_action(function, args, kwargs) if described is None else described, wait
            )
            return (yield from self._agent.run_and_report(id, lambda: function(*args, **kwargs)))

        async def awaiting(*args: object, **kwargs: object) -> Any:
            return await self._awaiting.run(call(args, kwargs))

        def blocking(*args: object, **kwargs: object) -> Any:
            return self._blocking.run(call(args, kwargs))

        return functools.wraps(function)(awaiting if any(map(inspect.iscoroutinefunction, bodies)) else blocking)

    def _hear(self, stop: str | None) -> None:
        if self._signal is None:
            return
        if stop:
            self.stop_reason = stop
            self._signal.set()
        elif self._signal.is_set():
            # Work that holds the old event stays stopped.
            self._signal = type(self._signal)()


class Holdpoint(Client[threading.Event]):
    """An agent's connection, which threads may share. A string is a shell command.

    `wait` is a number of seconds, or True for as long as it takes. Interrupting a wait withdraws the proposal.
    """

    _starting_watch = threading.Lock()

    def propose(self, proposal: Proposable, *, wait: Wait = False) -> Status:
        """Asks whether the agent may run an action itself. Run it only if `may_run(status)`."""
        return self._blocking.run(self._agent.propose(proposal, wait))

    def run(self, proposal: Proposable, *, wait: Wait = True) -> Status:
        """Has the executor run an action, and waits for its end."""
        return self._blocking.run(self._agent.propose(proposal, wait, "executor"))

    def status(self, id: str, *, wait: Wait = False) -> Status:
        return self._blocking.run(self._agent.status(id, wait))

    def report(self, id: str, exit_code: int, *, output: str | None = None, error: str | None = None) -> Status:
        """Says how an action went that the agent ran itself."""
        return self._blocking.run(self._agent.report(id, (exit_code, output, error)))

    def cancel(self, id: str) -> Status:
        return self._blocking.run(self._agent.cancel(id))

    @property
    def signal(self) -> threading.Event:
        """Is set on an emergency stop that covers this agent. After a resume, this property holds a new event."""
        with self._starting_watch:
            if self._signal is None:
                self._signal = threading.Event()
                threading.Thread(target=self._watch, name="holdpoint-stops", daemon=True).start()
            return self._signal

    def _watch(self) -> None:
        try:
            self._blocking.run(self._agent.watch_stops(self._hear))
        finally:
            self._blocking.close()

    def close(self) -> None:
        self._agent.closed = True
        self._blocking.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncHoldpoint(Client[asyncio.Event]):
    """`Holdpoint` for asyncio. Cancelling a task that waits withdraws its proposal."""

    _watch: asyncio.Task[None] | None = None

    async def propose(self, proposal: Proposable, *, wait: Wait = False) -> Status:
        """Asks whether the agent may run an action itself. Run it only if `may_run(status)`."""
        return await self._awaiting.run(self._agent.propose(proposal, wait))

    async def run(self, proposal: Proposable, *, wait: Wait = True) -> Status:
        """Has the executor run an action, and waits for its end."""
        return await self._awaiting.run(self._agent.propose(proposal, wait, "executor"))

    async def status(self, id: str, *, wait: Wait = False) -> Status:
        return await self._awaiting.run(self._agent.status(id, wait))

    async def report(self, id: str, exit_code: int, *, output: str | None = None, error: str | None = None) -> Status:
        """Says how an action went that the agent ran itself."""
        return await self._awaiting.run(self._agent.report(id, (exit_code, output, error)))

    async def cancel(self, id: str) -> Status:
        return await self._awaiting.run(self._agent.cancel(id))

    @property
    def signal(self) -> asyncio.Event:
        """Is set on an emergency stop that covers this agent. After a resume, this property holds a new event."""
        # The task ends with its loop, which this client may outlive.
        if self._signal is None or self._watch is None or self._watch.done():
            loop = asyncio.get_running_loop()
            self._signal = asyncio.Event()
            self._watch = loop.create_task(self._awaiting.run(self._agent.watch_stops(self._hear)))
        return self._signal

    async def close(self) -> None:
        self._agent.closed = True
        if self._watch and not self._watch.done():
            self._watch.cancel()
            await asyncio.wait([self._watch])
        self._blocking.close()
        await self._awaiting.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
