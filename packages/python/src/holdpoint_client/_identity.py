"""Workload identity: an OIDC token is exchanged for a short-lived one of Holdpoint's, which is renewed as needed."""

import inspect
import math
import os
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
_SHARED_EXCHANGE_SECONDS = 2.0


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
    if callable(identity):
        try:
            return checked_token((yield Fetch(identity)), "The result of the `identity` function")
        except HoldpointError:
            raise
        except Exception as error:
            # Its text may hold a secret, and this message may reach a model.
            cause = f"The `identity` function raised {type(error).__name__}."
            raise HoldpointError("unauthenticated", f"{cause} Mend it, or what it reads.") from error
    try:
        return checked_token((yield Fetch(Path(identity).read_text)), "The identity's file")
    except (OSError, ValueError) as error:
        why = getattr(error, "strerror", None) or "it is not text"
    # Outside the handler, and without the path, which may be the token itself.
    advice = "Set `identity`, or HOLDPOINT_IDENTITY, to the path of an OIDC token, or to github-actions."
    raise HoldpointError("unauthenticated", f"Cannot read the identity's file: {why}. {advice}")


class Exchanger:
    def __init__(self, identity: Identity, audience: str) -> None:
        if inspect.iscoroutinefunction(identity):
            cause = "`identity` is an async function."
            raise HoldpointError("invalid_request", f"{cause} Give a plain one: it is called off the event loop.")
        self._identity = identity
        self._audience = audience
        self._token = ""
        self._renew_at = self._expires_at = self._shared_until = -math.inf

    def token(self, server: str) -> Flow[str]:
        # One caller exchanges for all, but only for a time. A lock could be held for ever: by a thread that a fork
        # left behind, or by a task whose event loop the waiting caller blocks.
        while (now := time.monotonic()) >= self._renew_at:
            if now >= self._shared_until:
                self._shared_until = now + _SHARED_EXCHANGE_SECONDS
                try:
                    yield from self._renew(server)
                finally:
                    self._shared_until = -math.inf
                break
            if now < self._expires_at:
                break
            yield Sleep(0.02)
        return self._token

    def seconds_to_renewal(self) -> float:
        return self._renew_at - time.monotonic()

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
