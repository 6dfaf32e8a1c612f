"""Workload identity, against a stand-in gateway and on a clock that the tests move."""

import asyncio
import threading
import traceback
from types import SimpleNamespace

import pytest

from holdpoint_client import AsyncHoldpoint, Holdpoint, HoldpointError, _identity
from support import refusal, status


@pytest.fixture
def gateway(serve, monkeypatch):
    def reply(request):
        if request.path != "/v1/exchange":
            if request.bearer in state.revoked:
                return refusal("unauthenticated", 401)
            return 200, status(state.states.pop() if state.states else "allowed")
        assert request.bearer is None
        if state.failure:
            return state.failure
        state.exchanged.append(request.body["token"])
        return 200, {"token": f"t{len(state.exchanged)}", "expiresInSeconds": 100}

    state = SimpleNamespace(server=serve(reply), now=0, exchanged=[], revoked=set(), failure=None, states=[])
    monkeypatch.setattr(_identity, "time", SimpleNamespace(monotonic=lambda: state.now))
    monkeypatch.setenv("HOLDPOINT_URL", state.server.url)
    return state


def bearer_at(now, gateway, holdpoint):
    gateway.now = now
    holdpoint.propose("ls")
    return gateway.server.requests[-1].bearer.removeprefix("Bearer ")


def test_renews_at_half_life_and_reads_the_file_again(connect, gateway, tmp_path, monkeypatch):
    file = tmp_path / "token"
    monkeypatch.setenv("HOLDPOINT_IDENTITY", str(file))
    holdpoint = connect()
    assert gateway.server.requests == []
    file.write_text("first\n")
    assert bearer_at(0, gateway, holdpoint) == "t1"
    file.write_text("second")
    assert [bearer_at(now, gateway, holdpoint) for now in (49, 50, 99)] == ["t1", "t2", "t2"]
    assert gateway.exchanged == ["first", "second"]


@pytest.mark.parametrize("failure", [refusal("unavailable", 503), refusal("unauthenticated", 401), (200, {})])
def test_goes_on_with_a_living_token_while_renewal_fails(connect, gateway, failure):
    holdpoint = connect(identity=lambda: "jwt", retry_seconds=0)
    bearer_at(0, gateway, holdpoint)
    gateway.failure = failure
    assert [bearer_at(now, gateway, holdpoint) for now in (60, 99.5)] == ["t1", "t1"]
    with pytest.raises(HoldpointError):
        bearer_at(100, gateway, holdpoint)
    gateway.failure = None
    assert bearer_at(101, gateway, holdpoint) == "t2"


def test_a_poll_ends_when_renewal_is_due(connect, gateway):
    holdpoint = connect(identity=lambda: "jwt")
    bearer_at(0, gateway, holdpoint)
    gateway.now, gateway.states = 40, ["pending"]
    holdpoint.propose("ls", wait=True)
    assert gateway.server.paths()[-1] == "/v1/proposals/p?wait=10.000"


def test_exchanges_once_more_when_refused(connect, gateway):
    holdpoint = connect(identity=lambda: "jwt")
    gateway.revoked = {"Bearer t1"}
    assert bearer_at(0, gateway, holdpoint) == "t2"
    gateway.revoked = {"Bearer t2", "Bearer t3", "Bearer t4"}
    with pytest.raises(HoldpointError, match="unauthenticated"):
        holdpoint.propose("ls")
    assert len(gateway.exchanged) == 3


def test_callers_share_one_exchange(gateway, meanwhile):
    async def main():
        async with AsyncHoldpoint(identity=lambda: "tasks") as holdpoint:
            await asyncio.gather(*(holdpoint.propose("ls") for _ in range(4)))

    asyncio.run(main())
    with Holdpoint(identity=lambda: "threads") as holdpoint:
        for call in [meanwhile(holdpoint.propose, "ls") for _ in range(4)]:
            call.result()
    assert gateway.exchanged == ["tasks", "threads"]


def test_which_credential_wins(gateway, monkeypatch):
    monkeypatch.setenv("HOLDPOINT_IDENTITY", "/absent")
    assert bearer_at(0, gateway, Holdpoint(token="given")) == "given"
    monkeypatch.setenv("HOLDPOINT_TOKEN", "variable")
    assert bearer_at(0, gateway, Holdpoint()) == "variable"
    assert bearer_at(0, gateway, Holdpoint(identity=lambda: "jwt")) == "t1"


@pytest.mark.parametrize(("variable", "asked"), [("", "holdpoint"), ("a b&c", "a+b%26c")])
def test_asks_github_actions(connect, gateway, serve, monkeypatch, variable, asked):
    github = serve(lambda _: (200, {"value": "from-github"}))
    monkeypatch.setenv("ACTIONS_ID_TOKEN_REQUEST_URL", f"{github.url}/token?api-version=2.0")
    monkeypatch.setenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "job")
    monkeypatch.setenv("HOLDPOINT_IDENTITY", "github-actions")
    monkeypatch.setenv("HOLDPOINT_AUDIENCE", variable)
    connect().propose("ls")
    assert [(each.path, each.bearer) for each in github.requests] == [
        (f"/token?api-version=2.0&audience={asked}", "Bearer job")
    ]
    assert gateway.exchanged == ["from-github"]


@pytest.mark.parametrize(
    ("identity", "cause"),
    [
        ("/absent/token", "identity's file: No such file"),
        ("eyJ.secret.token", "identity's file: No such file"),
        ("eyJ.secret" + "a" * 900, "identity's file: File name too long"),
        ("github-actions", "id-token: write"),
        (lambda: None, "holds no token"),
        (lambda: 1 / 0, "raised ZeroDivisionError"),
    ],
    ids=range(6),
)
def test_says_why_there_is_no_identity(connect, gateway, monkeypatch, identity, cause):
    monkeypatch.delenv("ACTIONS_ID_TOKEN_REQUEST_URL", raising=False)
    with pytest.raises(HoldpointError, match=cause) as raised:
        connect(identity=identity).propose("ls")
    assert "secret" not in "".join(traceback.format_exception(raised.value))
    assert gateway.server.requests == []


def test_what_the_identity_function_raises_is_not_quoted(gateway):
    def identity():
        raise RuntimeError("vault login --token=secret")

    with pytest.raises(HoldpointError) as raised:
        Holdpoint(identity=identity).propose("ls")
    assert "secret" not in str(raised.value)
    with pytest.raises(HoldpointError, match="async"):
        AsyncHoldpoint(identity=asyncio.sleep)


def test_a_blocking_call_does_not_wait_for_an_exchange_on_its_own_loop(gateway, monkeypatch):
    def tick():
        gateway.now += 0.5
        return gateway.now

    async def main():
        async with AsyncHoldpoint(identity=lambda: began.set() or "jwt") as holdpoint:
            task = asyncio.create_task(holdpoint.propose("ls"))
            await asyncio.sleep(0)
            assert began.wait(60)
            assert holdpoint.guard(lambda: 7)() == 7
            await task

    began = threading.Event()
    monkeypatch.setattr(_identity, "time", SimpleNamespace(monotonic=tick))
    asyncio.run(main())
