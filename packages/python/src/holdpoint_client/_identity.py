"""Workload identity: an OIDC token is exchanged for a short-lived one of Holdpoint's, which is renewed as needed."""

import math
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import httpx

from ._errors import HoldpointError
from ._http import ask, checked_token
from ._json import decode, encode
from ._steps import Fetch, Flow, Send, Sleep

Identity: TypeAlias = str | os.PathLike[str] | Callable[[], str]

_RENEWAL_RETRY_SECONDS = 1.0


def _github_token(audience: str) -> Flow[str]:
    url, bearer = (os.environ.get(f"ACTIONS_ID_TOKEN_REQUEST_{name}") for name in ("URL", "TOKEN"))
    if not url or not bearer:
        cause = "GitHub Actions offers this job no OIDC token."
        raise HoldpointError("unauthenticated", f"{cause} Give it `permissions: id-token: write`.")
    address = str(httpx.URL(url).copy_set_param("audience", audience))
    try:
        response: httpx.Response = yield Send(address, checked_token(bearer, "ACTIONS_ID_TOKEN_REQUEST_TOKEN"))
    except httpx.HTTPError as error:
        cause = f"Cannot reach GitHub Actions for an OIDC token: {str(error) or type(error).__name__}."
        raise HoldpointError("unavailable", f"{cause} Try again.") from error
    if not response.is_success:
        is_passing = response.is_server_error or response.status_code == 429
        cause = f"GitHub Actions answered {response.status_code} when asked for an OIDC token."
        raise HoldpointError(
            "unavailable" if is_passing else "unauthenticated", f"{cause} Check the job's permissions."
        )
    return checked_token(decode(response.content).get("value"), "The answer of GitHub Actions")


def _oidc_token(identity: Identity, audience: str) -> Flow[str]:
    if identity == "github-actions":
        return (yield from _github_token(audience))
    read: Callable[[], object]
    if callable(identity):
        read, source = identity, "The result of the `identity` function"
    else:
        read, source = Path(identity).read_text, f"The identity file {identity}"
    try:
        token = yield Fetch(read)
    except Exception as error:
        advice = "Check `identity`, or HOLDPOINT_IDENTITY."
        raise HoldpointError("unauthenticated", f"{source} cannot be read: {error}. {advice}") from error
    return checked_token(token, source)


class Exchanger:
    def __init__(self, identity: Identity, audience: str) -> None:
        self._identity = identity
        self._audience = audience
        self._token = ""
        self._renew_at = self._expires_at = -math.inf
        self._exchanging = threading.Lock()

    def token(self, server: str) -> Flow[str]:
        # One caller exchanges for all. Nobody blocks on the lock, since its holder may share their event loop.
        while time.monotonic() >= self._renew_at:
            if self._exchanging.acquire(blocking=False):
                try:
                    if time.monotonic() >= self._renew_at:
                        yield from self._renew(server)
                finally:
                    self._exchanging.release()
                break
            if time.monotonic() < self._expires_at:
                break
            yield Sleep(0.02)
        return self._token

    def forget(self, token: str) -> None:
        """The server has refused this token."""
        if token == self._token:
            self._renew_at = self._expires_at = -math.inf

    def _renew(self, server: str) -> Flow[None]:
        try:
            yield from self._exchange(server)
        except HoldpointError:
            if time.monotonic() >= self._expires_at:
                raise
            self._renew_at = min(time.monotonic() + _RENEWAL_RETRY_SECONDS, self._expires_at)

    def _exchange(self, server: str) -> Flow[None]:
        body = encode({"token": (yield from _oidc_token(self._identity, self._audience))})
        asked_at = time.monotonic()
        match (yield from ask(server, Send(f"{server}/v1/exchange", body=body))):
            case {"token": token, "expiresInSeconds": int(seconds) | float(seconds)}:
                self._token = checked_token(token, f"The answer of {server}")
                self._expires_at, self._renew_at = asked_at + seconds, asked_at + seconds / 2
            case _:
                raise HoldpointError(
                    "unavailable", f"{server} did not answer with a token. Check that it is Holdpoint."
                )
