"""The client against a real `holdpoint up`, from its workspace."""

import asyncio
import os
import pickle
import signal
from decimal import Decimal
from pathlib import Path

import anyio
import httpx
import pytest

from holdpoint_client import AsyncHoldpoint, Holdpoint, HoldpointError, RefusedError, explain_refusal, may_run
from support import answer, as_person, documented, eventually, pending

LS = {"kind": "shell", "command": "ls"}
ASKING = {"action": LS, "approval_required": True}


def test_runs_proposes_and_reports(connect, credentials):
    holdpoint = connect(credentials)
    assert holdpoint.run("cat README.md")["result"]["stdout"] == "hello\n"
    status = holdpoint.propose({"action": {**LS, "stdin": None}, "session": None, "context": None})
    assert may_run(status)
    assert holdpoint.report(status["id"], 3, output="\x01" * 2_000_000, error="\udc80" * 99_999)["state"] == "failed"
    killed = holdpoint.report(holdpoint.propose(LS)["id"], -9, output="😀" * 99_999, error=b"bytes\xff")
    assert (killed["state"], killed["result"]["stderr"]) == ("failed", "bytes\ufffd")
    with pytest.raises(HoldpointError) as raised:
        holdpoint.status("absent")
    assert raised.value.code == "not_found"
    with pytest.raises(HoldpointError, match="unknown field aproval_required"):
        holdpoint.propose({"action": LS, "aproval_required": True})


def test_none_does_not_lift_a_default(connect, credentials):
    holdpoint = connect(credentials, defaults={"approval_required": True})
    status = holdpoint.propose({"action": LS, "approval_required": None}, wait=0.1)
    assert "pending a person's approval" in explain_refusal(status)
    assert holdpoint.cancel(status["id"])["state"] == "cancelled"


def test_guard_waits_for_a_person_then_runs_and_reports(connect, credentials, meanwhile):
    def refund(order, amount, currency="EUR", clock=object(), **more):  # noqa: B008
        return {"refunded": amount}

    holdpoint = connect(credentials, defaults={"approval_required": True})
    shown = meanwhile(answer, credentials["name"])
    assert holdpoint.guard(refund)(2**63 + 1, Decimal("12.50"), note=None) == {"refunded": Decimal("12.50")}
    order = {"$number": "9223372036854775809"}
    assert shown.result()["action"]["arguments"] == {"order": order, "amount": 12.5, "currency": "EUR", "note": None}
    ended = holdpoint.status(shown.result()["id"])
    assert (ended["state"], ended["result"]["stdout"]) == ("succeeded", '{"refunded": 12.5}')


def test_a_null_in_an_argument_reaches_the_approver(credentials):
    arguments = {"session": None, "rows": [None, {"stdin": None}]}
    with Holdpoint(credentials, defaults={"approval_required": True}) as holdpoint:
        holdpoint.propose({"kind": "tool", "server": "s", "name": "n", "arguments": arguments, "annotations": None})
    assert pending(credentials["name"])["action"] == {
        "kind": "tool",
        "server": "s",
        "name": "n",
        "arguments": arguments,
    }


@pytest.mark.parametrize("amount", [2**63 + 1, Decimal("100.01000000000000000001")])
def test_a_number_with_many_digits_does_not_slip_past_a_rule(credentials, amount):
    def refund(amount):
        pytest.fail("It ran.")

    with Holdpoint(credentials) as holdpoint, pytest.raises(RefusedError, match="large-refunds"):
        holdpoint.guard(refund, wait=False)(amount)


def test_guard_refuses_in_words_that_a_model_can_read(connect, credentials):
    def refund(amount):
        pytest.fail("It ran.")

    with pytest.raises(
        RefusedError, match=r"^Holdpoint blocked this. It did not run now. .*for people. \[large-refunds]"
    ) as raised:
        connect(credentials).guard(refund)(570)
    assert pickle.loads(pickle.dumps(raised.value)).status["state"] == "blocked"


def test_a_refusal_names_each_kind_of_consequence(credentials):
    with Holdpoint(credentials) as holdpoint:
        status = holdpoint.propose("rm -rf a b c d e f; psql -c 'drop database shop'")
        holdpoint.cancel(status["id"])
    assert "shop" in explain_refusal(status)
    assert "more such effects: filesystem.delete" in explain_refusal(status)


def test_guard_reports_what_the_function_raises(connect, credentials):
    def look():
        raise KeyError("gone")

    holdpoint = connect(credentials)
    with pytest.raises(KeyError):
        holdpoint.guard(look, describe=lambda: {"id": "raises", "action": LS})()
    ended = holdpoint.status("raises")
    assert (ended["state"], ended["result"]["stderr"]) == ("failed", "KeyError: 'gone'")


def test_after_an_edit_only_the_edited_call_runs(credentials, meanwhile):
    calls = []
    with Holdpoint(credentials, defaults={"approval_required": True}) as holdpoint:

        @holdpoint.guard
        def refund(order, amount):
            calls.append((order, amount))

        def edit_and_approve():
            name = credentials["name"]
            action = pending(name)["action"]
            answer(name, "modify", action={**action, "arguments": {**action["arguments"], "amount": 5}})
            answer(name, digest=pending(name)["digest"])

        edited = meanwhile(edit_and_approve)
        with pytest.raises(RefusedError, match="Propose exactly this instead") as raised:
            refund(2**63 + 1, 50)
        edited.result()
        assert calls == []
        refund(**raised.value.status["approval"]["edit"]["action"]["arguments"])
        assert calls == [(2**63 + 1, 5)]


@pytest.mark.parametrize(
    "action",
    [
        {"op": "write", "path": "to-config", "content": ""},
        {"op": "write", "path": "./to-git/hooks/pre-commit", "content": ""},
        {"op": "move", "path": "README.md", "to": "to-git/config"},
        {"op": "delete", "path": "to-git/config"},
    ],
)
def test_a_file_action_is_judged_where_its_links_lead(credentials, tmp_path, monkeypatch, action):
    monkeypatch.chdir(tmp_path)
    Path(".git/hooks").mkdir(parents=True)
    Path("to-config").symlink_to(".git/config")
    Path("to-git").symlink_to(".git")
    with Holdpoint(credentials) as holdpoint:
        status = holdpoint.propose({"kind": "file", **action})
    assert status["state"] == "blocked"
    assert any(f"{tmp_path}/.git/" in effect["target"] for effect in status["effects"])


def test_ctrl_c_withdraws_a_request(credentials, meanwhile):
    def interrupt():
        pending(credentials["name"])
        os.kill(os.getpid(), signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with Holdpoint(credentials) as holdpoint:
        meanwhile(interrupt)
        with pytest.raises(KeyboardInterrupt):
            holdpoint.propose({**ASKING, "id": "waits"}, wait=True)
        signal.signal(signal.SIGINT, before)
        assert holdpoint.status("waits")["state"] == "cancelled"


@pytest.mark.parametrize("library", ["asyncio", "anyio"])
def test_cancelling_a_task_withdraws_its_request(credentials, library):
    async def main():
        async with AsyncHoldpoint(credentials) as holdpoint:

            async def wait():
                await holdpoint.propose({**ASKING, "id": "waits"}, wait=True)

            if library == "asyncio":
                task = asyncio.create_task(wait())
                await asyncio.to_thread(pending, credentials["name"])
                task.cancel()
                with pytest.raises(asyncio.CancelledError):
                    await task
            else:
                async with anyio.create_task_group() as group:
                    group.start_soon(wait)
                    await asyncio.to_thread(pending, credentials["name"])
                    group.cancel_scope.cancel()
            return await holdpoint.status("waits")

    assert asyncio.run(main())["state"] == "cancelled"


def test_a_stop_sets_the_signal_of_those_it_covers(credentials):
    name = credentials["name"]

    async def main():
        with Holdpoint(credentials, defaults={"session": "a"}) as blocking:
            async with (
                AsyncHoldpoint(credentials, defaults={"session": "a"}) as awaiting,
                AsyncHoldpoint(credentials, defaults={"session": "b"}) as other,
            ):
                first, second, spared = blocking.signal, awaiting.signal, other.signal
                assert may_run(await awaiting.propose(LS))
                assert not first.is_set()
                as_person(
                    "operator", "POST", "/v1/stops", {"agent": name, "session": "a", "group": None, "reason": "drill"}
                )
                await asyncio.wait_for(second.wait(), 60)
                assert first.wait(60)
                assert "drill" in blocking.stop_reason
                assert blocking.propose(LS)["state"] == "blocked"
                await asyncio.sleep(0.6)
                as_person("operator", "DELETE", f"/v1/stops?agent={name}&session=a")
                eventually(lambda: not blocking.signal.is_set())
                assert first.is_set()
                assert not spared.is_set()

    asyncio.run(main())


def test_an_async_client_outlives_a_loop(credentials):
    holdpoint = AsyncHoldpoint(credentials, retry_seconds=0)
    assert [asyncio.run(holdpoint.propose(LS))["state"] for _ in range(2)] == ["allowed", "allowed"]


def test_the_local_agent_does_not_run_in_another_project(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)
    with Holdpoint() as holdpoint, pytest.raises(HoldpointError, match=tmp_path.name):
        holdpoint.run("ls")


def test_the_gateway_publishes_that_it_takes_null():
    document = httpx.get(f"{os.environ['TEST_GATEWAY']}/openapi.json", trust_env=False).json()
    for path, field in [("/v1/proposals", "session"), ("/v1/agents", "workspace"), ("/v1/people", "groups")]:
        body = document["paths"][path]["post"]["requestBody"]["content"]["application/json"]["schema"]
        assert {"type": "null"} in body["properties"][field]["anyOf"]


def test_the_examples_in_the_manual(capsys):
    exec(documented("def save"), {})
    assert Path("notes.txt").read_text() == "Hello"
    exec(documented("asyncio.run"), {})
    printed = capsys.readouterr().out
    assert printed.count("README.md") == 2
    assert "Holdpoint blocked this." in printed
