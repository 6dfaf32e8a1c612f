"""An agent on Python's standard library alone. It asks first, runs what is allowed itself, and reports.

    holdpoint agents add scripter --json > scripter.json
    python3 agent.py scripter.json 'ls' 'rm -rf src'

It shows the bare HTTP protocol. The package holdpoint-client adds retries, types and more: see docs/python.md.
"""

import json
import os
import subprocess
import sys
import urllib.error
import urllib.request
import uuid

# The token goes to the gateway alone: through no proxy that the environment names, and after no redirect.
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def ask(agent: dict, path: str, body: "dict | None" = None) -> dict:
    """Any failure ends the agent, so that nothing runs without an answer."""
    request = urllib.request.Request(
        f"{agent['httpUrl']}/v1/proposals{path}",
        data=None if body is None else json.dumps(body).encode(),
        headers={"Content-Type": "application/json"},
    )
    request.add_unredirected_header("Authorization", f"Bearer {agent['token']}")
    try:
        with DIRECT.open(request, timeout=70) as response:
            return json.load(response)
    except urllib.error.HTTPError as error:
        sys.exit(json.load(error)["error"]["message"])


def run(agent: dict, command: str) -> None:
    action = {"kind": "shell", "command": command}
    context = {"cwd": os.getcwd(), "home": os.path.expanduser("~")}
    status = ask(agent, "", {"id": str(uuid.uuid4()), "action": action, "context": context})
    while status["state"] == "pending":
        print(f"{command}: waiting for `holdpoint approve {status['id']}`", flush=True)
        status = ask(agent, f"/{status['id']}?wait=true")
    if status["state"] not in ("allowed", "approved"):
        print(f"{command}: {status['state']}\n{status['next']}")
        return
    done = subprocess.run(["bash", "-c", command], capture_output=True, text=True, errors="replace")
    outcome = {"exitCode": done.returncode, "output": done.stdout[:10_000], "error": done.stderr[:10_000]}
    print(f"{command}: {ask(agent, '/' + status['id'] + '/report', outcome)['state']}\n{done.stdout}")


if __name__ == "__main__":
    with open(sys.argv[1], encoding="utf-8") as file:
        credentials = json.load(file)
    for line in sys.argv[2:]:
        run(credentials, line)
