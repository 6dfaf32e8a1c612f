import json
import os
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import httpx


def eventually(look):
    deadline = time.monotonic() + 60
    while not (found := look()):
        assert time.monotonic() < deadline, "It did not happen in a minute."
        time.sleep(0.05)
    return found


def as_person(role, method, path, body=None):
    token = Path(os.environ["HOLDPOINT_DIR"], "tokens", role).read_text().strip()
    headers = {"authorization": f"Bearer {token}"}
    url = os.environ["TEST_GATEWAY"] + path
    response = httpx.request(method, url, json=body, headers=headers, trust_env=False, verify=False, timeout=60)
    assert response.is_success, response.text
    return response.json()


def pending(agent):
    """The agent's one open request, once there is one."""
    listed = eventually(
        lambda: [each for each in as_person("approver", "GET", "/v1/requests") if each["agent"] == agent]
    )
    assert len(listed) == 1
    return as_person("approver", "GET", f"/v1/requests/{listed[0]['id']}?agent={agent}")


def answer(agent, choice="approve", **more):
    request = pending(agent)
    ballot = {"choice": choice, "note": None, "digest": None, "grant": None, **more}
    as_person("approver", "POST", f"/v1/requests/{request['id']}/votes?agent={agent}", ballot)
    return request


def documented(word):
    """The example in the manual that holds this word."""
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text()
    [block] = [block for block in re.findall(r"```python\n(.*?)```", manual, re.DOTALL) if word in block]
    return block


def status(state="allowed", **more):
    return {"id": "p", "state": state, "execute": False, "effects": [], "reasons": [], "next": "Go on.", **more}


def refusal(code, http_status):
    return http_status, {"error": {"code": code, "message": f"It is {code}."}}


class StandIn(ThreadingHTTPServer):
    """Gives answers that `up` does not. `reply(request)` gives a status, a body and any headers."""

    def __init__(self, reply):
        self.requests = []
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                raw = self.rfile.read(int(self.headers.get("content-length", 0)))
                bearer = self.headers.get("authorization")
                request = SimpleNamespace(path=self.path, bearer=bearer, raw=raw, body=raw and json.loads(raw))
                server.requests.append(request)
                if (answer := reply(request)) is None:
                    return  # The connection is closed with no reply.
                code, body, *headers = answer
                self.send_response(code)
                for name, value in headers:
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

            do_POST = do_GET

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def paths(self):
        return [request.path for request in self.requests]
