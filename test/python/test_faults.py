"""Bad input, and answers that a healthy server never gives."""

import asyncio
import datetime
import json
import threading
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from pathlib import Path

import pytest

from holdpoint_client import AsyncHoldpoint, Holdpoint, HoldpointError, RefusedError, explain_refusal
from support import refusal, status


def allow(_request):
    return 200, status()


def never(*_args):
    pytest.fail("It ran.")


def test_every_retry_sends_the_same_bytes(connect, serve):
    replies = iter([None, refusal("busy", 429), (502, b"<html>"), refusal("internal", 500), (200, status())])
    server = serve(lambda _: next(replies))
    assert connect(url=server.url, token="t").propose("ls")["state"] == "allowed"
    assert len(server.requests) == 5
    assert len({request.raw for request in server.requests}) == 1
    assert server.requests[0].body["id"]


@pytest.mark.parametrize(
    "reply",
    [None, (200, b"ok"), (200, []), (200, {"state": "allowed"}), (500, status()), refusal("forbidden", 403)],
)
def test_nothing_runs_without_a_status(connect, serve, reply):
    with pytest.raises(HoldpointError):
        connect(url=serve(lambda _: reply).url, token="t", retry_seconds=0).guard(never)()


@pytest.mark.parametrize("given", [status("pending"), status("novel"), status("succeeded"), status(execute=True)])
def test_nothing_runs_in_another_state(connect, serve, given):
    with pytest.raises(RefusedError):
        connect(url=serve(lambda _: (200, given)).url, token="t").guard(never, wait=False)()


def test_a_lost_report_does_not_fail_the_call(connect, serve, caplog):
    server = serve(lambda request: None if request.path.endswith("/report") else allow(request))
    assert connect(url=server.url, token="t", retry_seconds=0).guard(lambda: 7)() == 7
    assert "could not be reported" in caplog.text


def test_a_proposal_that_is_cancelled_on_its_way_is_withdrawn_once_it_arrives(serve):
    sent, missed = threading.Event(), threading.Event()

    def reply(request):
        if request.path == "/v1/proposals":
            sent.set()
            missed.wait(60)
            return None
        if missed.is_set():
            return 200, status("cancelled")
        missed.set()
        return refusal("not_found", 404)

    async def main():
        async with AsyncHoldpoint(url=server.url, token="t") as holdpoint:
            task = asyncio.create_task(holdpoint.run("ls"))
            await asyncio.to_thread(sent.wait, 60)
            task.cancel()
            await asyncio.wait([task])
            assert task.cancelled()

    server = serve(reply)
    asyncio.run(main())
    assert server.paths()[1:] == [f"/v1/proposals/{server.requests[0].body['id']}/cancel"] * 2


def test_a_function_that_is_cancelled_is_reported(serve):
    server = serve(allow)

    @Holdpoint(url=server.url, token="t").guard
    async def work():
        asyncio.current_task().cancel()
        await asyncio.sleep(60)

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(work())
    assert server.requests[-1].body == {"exitCode": 1, "error": "CancelledError: "}


def test_the_token_passes_no_proxy_and_follows_no_redirect(connect, serve, monkeypatch):
    elsewhere = serve(allow)
    server = serve(lambda _: (307, b"", ("location", f"{elsewhere.url}/v1/proposals")))
    for name in ("http_proxy", "all_proxy", "no_proxy"):
        for spelling in (name, name.upper()):
            monkeypatch.setenv(spelling, "" if name == "no_proxy" else elsewhere.url)
    with pytest.raises(HoldpointError, match="redirect"):
        connect(url=server.url, token="t").propose("ls")
    assert (len(server.requests), elsewhere.requests) == (1, [])


def test_the_local_token_goes_only_to_a_running_up(serve, tmp_path, monkeypatch):
    server = serve(allow)
    with pytest.raises(HoldpointError, match="There is no token"):
        Holdpoint(url=server.url)
    monkeypatch.setenv("HOLDPOINT_DIR", str(tmp_path))
    with pytest.raises(HoldpointError, match="holdpoint up"):
        Holdpoint().propose("ls")
    # No process has so high an id.
    claim = {"version": 1, "pid": 2**30, "running": {"httpUrl": server.url}}
    for name, text in {"run/1.json": json.dumps(claim), "tokens/agent": "t"}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    with pytest.raises(HoldpointError, match="holdpoint up"):
        Holdpoint(retry_seconds=0).propose("ls")
    assert server.requests == []


@pytest.mark.parametrize(
    "options",
    [
        {"url": "localhost:1", "token": "t"},
        {"url": "http://user:secret@127.0.0.1:1", "token": "t"},
        {"token": "secret\nmore"},
        {"token": ""},
        {"token": "secret", "identity": "github-actions"},
        {"credentials": {"error": {}}},
        {"credentials": "http://127.0.0.1:1"},
    ],
)
def test_bad_settings_are_refused_without_being_quoted(options):
    with pytest.raises(HoldpointError) as raised:
        Holdpoint(**options)
    assert "secret" not in str(raised.value)


@dataclass
class Order:
    day: datetime.date
    file: Path


class Colour(Enum):
    RED = "red"


@pytest.mark.parametrize(
    ("value", "sent"),
    [
        (Order(datetime.date(2020, 1, 2), Path("/a")), {"day": "2020-01-02", "file": "/a"}),
        ((Colour.RED, {3, 1}, {1: None}), ["red", [1, 3], {"1": None}]),
        ([2**53, 10**20, 0.1, Decimal("0.1"), Decimal(7)], [2**53, 10**20, 0.1, 0.1, 7]),
        (2**53 + 1, {"$number": "9007199254740993"}),
        (10**21, {"$number": "1" + "0" * 21}),
        (10**400, {"$number": "1" + "0" * 400}),
        (Decimal("0.10000000000000000001"), {"$number": "0.10000000000000000001"}),
        ("\udc80é", "\udc80é"),
    ],
    ids=range(8),
)
def test_arguments_are_sent_exactly(serve, value, sent):
    server = serve(allow)
    with Holdpoint(url=server.url, token="t") as holdpoint:

        class Shop:
            @holdpoint.guard
            def use(self, value):
                return value

        assert Shop().use(value) is value
    assert server.requests[0].body["action"] == {
        "kind": "tool",
        "server": "agent",
        "name": "use",
        "arguments": {"value": sent},
    }


def test_a_large_sql_parameter_keeps_its_digits(serve):
    server = serve(allow)
    with Holdpoint(url=server.url, token="t") as holdpoint:
        holdpoint.run({"kind": "sql", "statement": "select $1, $2, $3", "parameters": [2**63 - 1, 1, None]}, wait=False)
    assert server.requests[0].body["action"]["parameters"] == ["9223372036854775807", 1, None]


LOOP = []
LOOP.append(LOOP)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (object(), "arguments.value cannot be written as JSON: it is of type object"),
        ([b"secret"], "value.0 .* bytes"),
        (float("nan"), "it is nan"),
        ({1: "a", "1": "b"}, "key"),
        (LOOP, "holds itself"),
        ("é" * 300_000, "512 KiB"),
    ],
    ids=range(6),
)
def test_what_cannot_be_judged_does_not_run(serve, value, cause):
    server = serve(allow)
    with pytest.raises(HoldpointError, match=cause):
        Holdpoint(url=server.url, token="t").guard(lambda value: never())(value)
    assert server.requests == []


def test_what_guard_cannot_run_is_refused(serve):
    server = serve(allow)
    holdpoint = Holdpoint(url=server.url, token="t", defaults={"execute": True})
    with pytest.raises(TypeError, match="generator"):
        holdpoint.guard(lambda: (yield))
    with pytest.raises(HoldpointError, match="execute"):
        holdpoint.guard(never)()
    holdpoint.close()
    with pytest.raises(HoldpointError, match="closed"):
        holdpoint.propose("ls")
    assert server.requests == []


def test_a_refusal_spells_out_hidden_characters():
    text = explain_refusal(status("blocked", reasons=[{"rule": "r", "message": "a\x1b[2K\u202eb\ufe0f é"}]))
    assert text == r"Holdpoint blocked this. It did not run now. a\u{1b}[2K\u{202e}b\u{fe0f} é [r] Go on."
