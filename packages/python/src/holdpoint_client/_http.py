import re
from typing import Any

import httpx

from ._errors import HoldpointError
from ._json import decode
from ._steps import Flow, Send


def checked_token(token: object, source: str) -> str:
    """A token that is no valid header would be quoted in the HTTP library's error."""
    if isinstance(token, str) and re.fullmatch(r"[!-~]+", token.strip()):
        return token.strip()
    raise HoldpointError("unauthenticated", f"{source} holds no token. It must be one word of printable ASCII.")


def ask(server: str, request: Send) -> Flow[dict[str, Any]]:
    """Tries a request once. Holdpoint's own error is raised, and any other failure is `unavailable`."""
    try:
        response: httpx.Response = yield request
    except (httpx.HTTPError, OSError) as error:
        cause = f"Cannot reach Holdpoint at {server}: {str(error) or type(error).__name__}."
        raise HoldpointError("unavailable", f"{cause} Check that it is running.") from error
    reply = decode(response.content)
    match reply.get("error"):
        case {"code": code, "message": str(message)} if isinstance(code, str):
            raise HoldpointError(reply["error"]["code"], message)
    if response.is_redirect:
        cause = f"{server} answered with a redirect, which is never followed."
        raise HoldpointError("invalid_request", f"{cause} Give the gateway's own URL.")
    if not response.is_success:
        raise HoldpointError("unavailable", f"{server} answered {response.status_code}. Check that it is Holdpoint.")
    return reply
