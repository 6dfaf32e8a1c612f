"""Finds the gateway and the token for it, and sends it requests."""

import os
import re
from pathlib import Path
from typing import Any

import httpx

from ._errors import HoldpointError
from ._http import ask, checked_token
from ._identity import Exchanger, Identity
from ._json import decode
from ._steps import ANSWER_SECONDS, Flow, Send

_LONGEST_POLL_SECONDS = 25


def _state_folder() -> Path:
    states = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return Path(os.environ.get("HOLDPOINT_DIR") or Path(states, "holdpoint")).absolute()


def _running_up(state: Path) -> str | None:
    """The URL of the `holdpoint up` that serves a state folder. A dead one's port may be another program's by now."""
    try:
        claims = [path for path in (state / "run").glob("*.json") if path.stem.isdecimal()]
        match decode(max(claims, key=lambda path: int(path.stem)).read_bytes()):
            case {"version": 1, "pid": int(pid), "running": {"httpUrl": str(url)}} if os.name == "posix":
                try:
                    os.kill(pid, 0)
                except PermissionError:
                    return url  # It runs as another user.
                return url
    except (OSError, ValueError):
        return None
    return None


def _checked_url(url: str) -> str:
    try:
        if re.fullmatch(r"https?://[^\s@?#]+", url) and httpx.URL(url).host:
            return url.rstrip("/")
    except httpx.InvalidURL:
        pass
    advice = "Start it with http:// or https://, and leave out any user name or query."
    raise HoldpointError("invalid_request", f"`url`, or HOLDPOINT_URL, is not a gateway's URL. {advice}")


class Gateway:
    def __init__(self, url: str | None, token: str | None, identity: Identity | None, audience: str | None) -> None:
        if token is not None and identity is not None:
            raise HoldpointError("invalid_request", "Give a token or an identity, not both.")
        url = url or os.environ.get("HOLDPOINT_URL")
        if token is None and identity is None:
            token = os.environ.get("HOLDPOINT_TOKEN") or None
            identity = None if token else os.environ.get("HOLDPOINT_IDENTITY") or None
        audience = audience or os.environ.get("HOLDPOINT_AUDIENCE") or "holdpoint"
        self._url = _checked_url(url) if url else None
        self._token = None if token is None else checked_token(token, "`token`, or HOLDPOINT_TOKEN,")
        self._exchanger = None if identity is None else Exchanger(identity, audience)
        self._state = _state_folder()
        self.is_local_agent = token is None and identity is None
        # The local agent's token goes to no other server.
        if self._url and self.is_local_agent:
            advice = "Set HOLDPOINT_TOKEN to one from `holdpoint agents add`, or set HOLDPOINT_IDENTITY."
            raise HoldpointError("unauthenticated", f"There is no token for {self._url}. {advice}")

    def may_answer_later(self) -> bool:
        """Only a local server that has run before may be restarting."""
        state = self._state
        return (
            bool(self._url) or (state / "run").exists() or ((state / "nats").exists() and not (state / "down").exists())
        )

    def longest_poll(self) -> float:
        """A poll ends when renewal is due, since Holdpoint withdraws the requests of an agent that has expired."""
        due = self._exchanger.seconds_to_renewal() if self._exchanger else _LONGEST_POLL_SECONDS
        return min(max(due, 0.1), _LONGEST_POLL_SECONDS)

    def request(self, path: str, body: bytes | None = None, timeout: float = ANSWER_SECONDS) -> Flow[dict[str, Any]]:
        # Looked up each time, because a local server's port may change when it restarts.
        server = self._url or _running_up(self._state)
        if not server:
            advice = "A person can start it with `holdpoint up`, or set HOLDPOINT_URL."
            raise HoldpointError("unavailable", f"Holdpoint is not running on {self._state}. {advice}")
        token = yield from self._token_for(server)
        try:
            return (yield from ask(server, Send(server + path, token, body, timeout)))
        except HoldpointError as error:
            if error.code != "unauthenticated" or not self._exchanger:
                raise
            self._exchanger.forget(token)
        token = yield from self._token_for(server)
        return (yield from ask(server, Send(server + path, token, body, timeout)))

    def _token_for(self, server: str) -> Flow[str]:
        if self._exchanger:
            return (yield from self._exchanger.token(server))
        path = self._state / "tokens" / "agent"
        try:
            return self._token or checked_token(path.read_text(), str(path))
        except OSError as error:
            advice = "Set HOLDPOINT_TOKEN to one from `holdpoint agents add`."
            raise HoldpointError("unauthenticated", f"Cannot read {path}: {error.strerror}. {advice}") from error
