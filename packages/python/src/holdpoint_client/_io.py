"""Carries out flows. Whatever a step raises, a cancellation included, is raised inside the flow."""

import asyncio
import contextlib
import functools
import os
import ssl
import time
from typing import Any, TypeVar

import anyio
import httpx

from ._steps import Act, Fetch, Flow, Send, Sleep, Step

T = TypeVar("T")


@functools.cache
def _options() -> dict[str, Any]:
    """For a bare transport. Unlike an `httpx.Client`, it takes no proxy, follows no redirect and logs no poll."""
    return {
        # The system's certificates, or those of SSL_CERT_FILE.
        "verify": ssl.create_default_context(),
        # Each wait holds a connection, and must not keep a report or a cancellation from getting one.
        "limits": httpx.Limits(max_connections=None, max_keepalive_connections=20),
    }


def _request(step: Send) -> httpx.Request:
    headers = {"content-type": "application/json", "user-agent": "holdpoint-client"}
    if step.token:
        headers["authorization"] = f"Bearer {step.token}"
    method, timeout = "GET" if step.body is None else "POST", httpx.Timeout(step.timeout).as_dict()
    return httpx.Request(method, step.url, content=step.body, headers=headers, extensions={"timeout": timeout})


async def _send(http: httpx.AsyncHTTPTransport, step: Send) -> httpx.Response:
    async with contextlib.aclosing(await http.handle_async_request(_request(step))) as response:
        await response.aread()
    return response


class Blocking:
    def __init__(self) -> None:
        # By process id: a forked child that shared its parent's connections could read the parent's replies.
        self._pools: dict[int, httpx.HTTPTransport] = {}

    def run(self, flow: Flow[T]) -> T:
        resume: Any = flow.send
        outcome: object = None
        stopped: StopIteration | None = None
        while True:
            try:
                step = resume(outcome)
            except StopIteration as end:
                result: T = end.value
                return result
            except RuntimeError as error:
                # Python rewrites a StopIteration that leaves a generator, but this one is the action's own.
                if stopped and error.__cause__ is stopped:
                    raise stopped from None
                raise
            try:
                resume, outcome = flow.send, self._perform(step)
            except BaseException as error:
                stopped = error if isinstance(error, StopIteration) else stopped
                resume, outcome = flow.throw, error

    def _perform(self, step: Step) -> object:
        match step:
            case Send():
                pid = os.getpid()
                http = self._pools.get(pid) or self._pools.setdefault(pid, httpx.HTTPTransport(**_options()))
                with contextlib.closing(http.handle_request(_request(step))) as response:
                    response.read()
                return response
            case Sleep(seconds):
                time.sleep(seconds)
                return None
            case Fetch(function) | Act(function):
                return function()

    def close(self) -> None:
        if http := self._pools.pop(os.getpid(), None):
            http.close()


class Awaiting:
    def __init__(self, *, pooled: bool) -> None:
        """Only a client that is closed with `await` can keep connections open."""
        self._pooled = pooled
        self._pool: tuple[asyncio.AbstractEventLoop, httpx.AsyncHTTPTransport] | None = None

    async def run(self, flow: Flow[T]) -> T:
        resume: Any = flow.send
        outcome: object = None
        is_cancelled = False
        while True:
            try:
                step = resume(outcome)
            except StopIteration as end:
                result: T = end.value
                return result
            try:
                # An anyio scope, as in Starlette or MCP, would also cancel the steps that clean up.
                with anyio.CancelScope(shield=True) if is_cancelled else contextlib.nullcontext():
                    resume, outcome = flow.send, await self._perform(step)
            except BaseException as error:
                is_cancelled |= isinstance(error, asyncio.CancelledError)
                resume, outcome = flow.throw, error

    async def _perform(self, step: Step) -> object:
        match step:
            case Send():
                return await self._send(step)
            case Sleep(seconds):
                await asyncio.sleep(seconds)
                return None
            case Fetch(function):
                return await asyncio.to_thread(function)
            case Act(function):
                return await function()

    async def _send(self, step: Send) -> httpx.Response:
        # Connections belong to the loop that opened them, and a client may outlive an `asyncio.run`.
        loop = asyncio.get_running_loop()
        if self._pooled and (self._pool is None or self._pool[0].is_closed()):
            self._pool = loop, httpx.AsyncHTTPTransport(**_options())
        if (pool := self._pool) and pool[0] is loop:
            return await _send(pool[1], step)
        async with httpx.AsyncHTTPTransport(**_options()) as http:
            return await _send(http, step)

    async def close(self) -> None:
        pool, self._pool, self._pooled = self._pool, None, False
        if pool and pool[0] is asyncio.get_running_loop():
            await pool[1].aclose()
