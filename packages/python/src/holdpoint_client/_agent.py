"""The agent's side of the protocol, shared by the sync and the async client."""

import inspect
import logging
import math
import random
import time
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeAlias, cast
from urllib.parse import quote

from ._errors import HoldpointError
from ._facts import own_facts
from ._gateway import Gateway
from ._json import encode, text_of
from ._proposals import Proposable, executor_context, merged, own_context
from ._refusal import RefusedError, may_run
from ._steps import ANSWER_SECONDS, Act, Flow, Sleep
from ._text import clip
from .types import FINAL_STATES, Status

Wait: TypeAlias = bool | float
Runner: TypeAlias = Literal["agent", "executor"] | None
Outcome: TypeAlias = tuple[int, str | None, str | None]
"""An exit code, the output and the error."""

_PASSING_TROUBLE = ("unavailable", "busy", "internal")
_STOP_POLL_SECONDS = 0.5
# How long a caller that was interrupted is kept while Holdpoint is told.
_CLEANUP_SECONDS = 5
# Both streams fit in one message, even if every character needs escaping.
_REPORTED_CHARACTERS = 32 * 1024
_STATUS_FIELDS = {"id": str, "state": str, "execute": bool, "effects": list, "reasons": list, "next": str}

_log = logging.getLogger("holdpoint_client")


def succeeded(value: object) -> Outcome:
    return 0, text_of(value), None


def _path(id: str) -> str:
    return f"/v1/proposals/{quote(id, safe='')}"


def _seconds(wait: Wait) -> float:
    if not isinstance(wait, int | float) or not wait >= 0:
        raise HoldpointError("invalid_request", "`wait` must be a number of seconds, True or False.")
    return math.inf if wait is True else wait


def _closed() -> HoldpointError:
    return HoldpointError("unavailable", "This Holdpoint client is closed. Make a new one.")


def _is_interruption(error: BaseException) -> bool:
    """A cancellation, Ctrl-C or exit, after which a flow can still take steps."""
    return not isinstance(error, Exception | GeneratorExit)


class Agent:
    def __init__(
        self, gateway: Gateway, defaults: Mapping[str, object], retry_seconds: float, *, is_enrolled: bool
    ) -> None:
        """`is_enrolled`: the program brought its own credentials, and so works in that agent's workspace."""
        self._gateway = gateway
        self._defaults = dict(defaults)
        self._retry_seconds = retry_seconds
        self._is_enrolled = is_enrolled
        # Holdpoint answers a repeated id with the same allow until its run is reported.
        self._unreported: dict[str, object] = {}
        self.closed = False

    def propose(self, given: Proposable, wait: Wait, runner: Runner = None) -> Flow[Status]:
        return (yield from self._submit(self._prepared(given, runner), wait))

    def status(self, id: str, wait: Wait) -> Flow[Status]:
        seconds = _seconds(wait)
        return (yield from self._follow((yield from self._request(_path(id))), seconds))

    def report(self, id: str, outcome: Outcome, *, hurried: bool = False) -> Flow[Status]:
        exit_code, output, error = outcome
        texts = {
            name: clip(text, _REPORTED_CHARACTERS) for name, text in (("output", output), ("error", error)) if text
        }
        return (
            yield from self._request(f"{_path(id)}/report", encode({"exitCode": exit_code, **texts}), hurried=hurried)
        )

    def cancel(self, id: str) -> Flow[Status]:
        return (yield from self._request(f"{_path(id)}/cancel", b"{}"))

    def admit(self, describe: Callable[[], Proposable], wait: Wait) -> Flow[str]:
        """The id under which the caller may run an action, once. `describe` says how the action stands now."""
        proposal = self._prepared(describe(), "agent")
        id, claim = str(proposal["id"]), object()
        if self._unreported.setdefault(id, claim) is not claim:
            cause = f"Another call with the id {id} is waiting, is running or has run."
            raise HoldpointError("conflict", f"{cause} Give each call its own id.")
        try:
            status = yield from self._submit(proposal, wait)
            if not may_run(status):
                raise RefusedError(status)
            yield from self._confirm(proposal, describe)
        except BaseException:
            del self._unreported[id]
            raise
        return id

    def run_and_report(
        self,
        id: str,
        action: Callable[[], Any],
        outcome_of: Callable[[Any], Outcome] = succeeded,
        defer: Callable[[Flow[Any]], Any] | None = None,
    ) -> Flow[Any]:
        """`defer` makes a coroutine of a flow, for a plain function that returns one and so has yet to act."""
        try:
            value = yield Act(action)
        except GeneratorExit:
            raise
        except BaseException as error:
            failed = 1, None, f"{type(error).__name__}: {error}"
            yield from self._report_quietly(id, failed, hurried=_is_interruption(error))
            raise
        if defer and inspect.iscoroutine(value):
            return defer(self.run_and_report(id, lambda: value, outcome_of))
        yield from self._report_quietly(id, outcome_of(value))
        return value

    def watch_stops(self, hear: Callable[[str | None], None]) -> Flow[None]:
        """Until the client is closed, tells of the emergency stop that covers this agent, or that there is none."""
        session = self._defaults.get("session") or ""
        has_warned = False
        while not self.closed:
            pause = _STOP_POLL_SECONDS
            try:
                stops = (yield from self._gateway.request("/capabilities", timeout=5))["stops"]
                ours = (stop for stop in stops if stop["kind"] == "stop" and stop.get("session", session) == session)
                if stop := next(ours, None):
                    why = f": {stop['reason']}" if stop.get("reason") else ""
                    hear(f"Emergency stop by {stop['by']}{why}. Wait for an operator to resume.")
                else:
                    hear(None)
            except Exception as error:
                # An outage is not a stop, and the next look may get through.
                if not has_warned and not self.closed:
                    _log.warning("Emergency stops cannot be heard for now: %s", error)
                has_warned = True
                if isinstance(error, HoldpointError) and error.code not in _PASSING_TROUBLE:
                    pause *= 10
            else:
                has_warned = False
            yield Sleep(pause)

    def _prepared(self, given: Proposable, runner: Runner) -> dict[str, Any]:
        proposal = merged(given, self._defaults)
        if runner == "executor":
            proposal["execute"] = True
        if not proposal.get("execute"):
            proposal["context"] = own_context(proposal["context"])
            if facts := own_facts(proposal.get("action"), proposal["context"]):
                proposal.setdefault("facts", facts)
        elif runner == "agent":
            raise HoldpointError("invalid_request", "A guarded function runs in this process. Leave out `execute`.")
        elif not self._is_enrolled:
            proposal["context"] = executor_context(proposal["context"], is_local_agent=self._gateway.is_local_agent)
        return proposal

    def _submit(self, proposal: dict[str, Any], wait: Wait) -> Flow[Status]:
        seconds, body = _seconds(wait), encode(proposal)
        try:
            status = yield from self._request("/v1/proposals", body)
        except BaseException as error:
            if _is_interruption(error):
                yield from self._withdraw(str(proposal["id"]))
            raise
        return (yield from self._follow(status, seconds))

    def _confirm(self, judged: dict[str, Any], describe: Callable[[], Proposable]) -> Flow[None]:
        """Other threads and tasks ran during the wait, and may have changed an argument, the folder or a link."""
        if self.closed:
            raise _closed()
        try:
            now = self._prepared(describe(), "agent")
            # As JSON, since Python takes True for 1.
            if any(encode(now.get(part)) != encode(judged.get(part)) for part in ("action", "context", "facts")):
                cause = "Its arguments, its folder, a link in its path or the result of `describe` changed"
                raise HoldpointError("conflict", f"This call did not run. {cause} after it was proposed. Call again.")
        except Exception:
            yield from self._withdraw(str(judged["id"]))
            raise

    def _report_quietly(self, id: str, outcome: Outcome, *, hurried: bool = False) -> Flow[None]:
        """The action has run, so a lost report must not make it look failed. Holdpoint then records it as `unknown`."""
        try:
            yield from self.report(id, outcome, hurried=hurried)
            self._unreported.pop(id, None)
        except HoldpointError as error:
            _log.warning("The outcome of %s could not be reported: %s", id, error)
        except BaseException as error:
            if _is_interruption(error) and not hurried:
                yield from self._report_quietly(id, outcome, hurried=True)
            raise

    def _follow(self, status: Status, seconds: float) -> Flow[Status]:
        deadline = time.monotonic() + seconds
        try:
            while status["state"] not in FINAL_STATES and not may_run(status):
                if (left := deadline - time.monotonic()) <= 0:
                    break
                poll = min(max(left, 0.001), self._gateway.longest_poll())
                status = yield from self._request(f"{_path(status['id'])}?wait={poll:.3f}", poll=poll, until=deadline)
        except BaseException as error:
            if _is_interruption(error):
                yield from self._withdraw(status["id"])
            raise
        return status

    def _withdraw(self, id: str) -> Flow[None]:
        try:
            # The proposal may still be on its way, and so not be found at first.
            yield from self._request(
                f"{_path(id)}/cancel", b"{}", hurried=True, passing=(*_PASSING_TROUBLE, "not_found")
            )
        except HoldpointError as error:
            _log.warning("Proposal %s could not be withdrawn: %s", id, error)

    def _request(
        self,
        path: str,
        body: bytes | None = None,
        *,
        poll: float = 0,
        until: float = -math.inf,
        hurried: bool = False,
        passing: tuple[str, ...] = _PASSING_TROUBLE,
    ) -> Flow[Status]:
        """Sends the same bytes until they are answered. Requests outlive a restart, so a wait tries `until` it ends."""
        patience = min(self._retry_seconds, _CLEANUP_SECONDS) if hurried else self._retry_seconds
        give_up = max(time.monotonic() + patience, until)
        timeout = _CLEANUP_SECONDS if hurried else ANSWER_SECONDS + poll
        pause = 0.05
        while not self.closed:
            try:
                reply = yield from self._gateway.request(path, body, timeout)
                if all(isinstance(reply.get(name), kind) for name, kind in _STATUS_FIELDS.items()):
                    return cast(Status, reply)
                raise HoldpointError(
                    "unavailable", "The server did not answer with a status. Check that it is Holdpoint."
                )
            except HoldpointError as error:
                if (
                    error.code not in passing
                    or time.monotonic() + pause > give_up
                    or not self._gateway.may_answer_later()
                ):
                    raise
            yield Sleep(pause * random.uniform(0.5, 1))
            pause = min(pause * 2, 1)
        raise _closed()
