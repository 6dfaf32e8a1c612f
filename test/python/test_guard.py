"""That `guard` runs what was judged, once, whatever kind of function it wraps."""

import asyncio
import contextlib
import functools
import threading

import anyio
import pytest

from holdpoint_client import AsyncHoldpoint, Holdpoint, HoldpointError
from support import status


@pytest.fixture
def server(serve):
    """Allows everything, after calling `server.meanwhile` for a proposal."""

    def reply(request):
        if request.path == "/v1/proposals":
            server.meanwhile()
        return 200, status()

    server = serve(reply)
    server.meanwhile = lambda: None
    return server


@pytest.fixture
def holdpoint(server):
    with Holdpoint(url=server.url, token="t") as holdpoint:
        yield holdpoint


def verbs(server):
    return [path.rpartition("/")[2] for path in server.paths()]


@pytest.mark.parametrize("describe", [None, lambda order: f"refund {order['amount']}"])
@pytest.mark.parametrize("changed", [570, True, object()], ids=range(3))
def test_an_argument_that_changes_during_the_wait_does_not_run(connect, server, describe, changed):
    order, calls = {"amount": 1}, []
    server.meanwhile = lambda: order.update(amount=changed)
    with pytest.raises(HoldpointError):
        connect(url=server.url, token="t").guard(lambda order: calls.append(order), describe=describe)(order)
    assert (calls, verbs(server)) == ([], ["proposals", "cancel"])


@pytest.mark.parametrize("change", ["folder", "link"])
def test_a_path_that_comes_to_lead_elsewhere_is_not_written(holdpoint, server, tmp_path, monkeypatch, change):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other").mkdir()
    changes = {"folder": lambda: monkeypatch.chdir("other"), "link": lambda: (tmp_path / "a").symlink_to("other/a")}
    server.meanwhile = changes[change]
    action = {"kind": "file", "op": "write", "path": "a", "content": ""}
    with pytest.raises(HoldpointError, match="did not run"):
        holdpoint.guard(lambda: pytest.fail("It ran."), describe=lambda: action)()


def test_a_client_that_is_closed_during_the_wait_runs_nothing(holdpoint, server):
    server.meanwhile = lambda: setattr(holdpoint._agent, "closed", True)
    with pytest.raises(HoldpointError, match="closed"):
        holdpoint.guard(lambda: pytest.fail("It ran."))()


def with_id():
    return {"id": "once", "action": {"kind": "shell", "command": "ls"}}


def test_one_id_does_not_run_twice_at_once(holdpoint, meanwhile):
    running, done, calls = threading.Event(), threading.Event(), []

    @holdpoint.guard(describe=with_id)
    def work():
        calls.append(1)
        if len(calls) == 1:
            running.set()
            done.wait(60)

    first = meanwhile(work)
    assert running.wait(60)
    try:
        with pytest.raises(HoldpointError, match="its own id"):
            work()
    finally:
        done.set()
    first.result()
    assert calls == [1]


def test_one_id_does_not_run_again_after_a_lost_report(serve):
    server = serve(lambda request: None if request.path.endswith("/report") else (200, status()))
    work = Holdpoint(url=server.url, token="t", retry_seconds=0).guard(lambda: 7, describe=with_id)
    assert work() == 7
    with pytest.raises(HoldpointError, match="its own id"):
        work()


def test_an_id_that_did_not_run_can_be_tried_again(serve):
    replies = iter([status("pending"), status("approved"), status("succeeded")])
    server = serve(lambda _: (200, next(replies)))
    work = Holdpoint(url=server.url, token="t").guard(lambda: 7, describe=with_id, wait=False)
    with pytest.raises(HoldpointError, match="pending"):
        work()
    assert work() == 7


def test_every_argument_is_judged_however_it_is_bound(holdpoint, server):
    def refund(cls, amount):
        return cls, amount

    class Shop:
        def bound(self, cls, amount):
            return cls, amount

        @holdpoint.guard
        @staticmethod
        def static(amount):
            return amount

        @holdpoint.guard
        @classmethod
        def of_class(cls, amount):
            return cls, amount

    assert holdpoint.guard(functools.partial(refund, "a"))(1) == ("a", 1)
    assert holdpoint.guard(Shop().bound)("b", 2) == ("b", 2)
    assert (Shop().static(3), Shop().of_class(4)) == (3, (Shop, 4))
    assert [(each.body["action"]["name"], each.body["action"]["arguments"]) for each in server.requests[::2]] == [
        ("refund", {"cls": "a", "amount": 1}),
        ("bound", {"cls": "b", "amount": 2}),
        ("static", {"amount": 3}),
        ("of_class", {"amount": 4}),
    ]


def test_what_cannot_be_guarded_says_so_at_once(holdpoint):
    with pytest.raises(TypeError, match="generator"):
        holdpoint.guard(contextlib.contextmanager(lambda: (yield)))
    with pytest.raises(TypeError, match="directly above"):
        holdpoint.guard(property(id))


def test_a_coroutine_from_a_plain_function_is_reported_when_it_ends(holdpoint, server):
    async def work():
        raise KeyError("gone")

    started = holdpoint.guard(lambda: work())()
    assert verbs(server) == ["proposals"]
    with pytest.raises(KeyError):
        asyncio.run(started)
    assert server.requests[-1].body == {"exitCode": 1, "error": "KeyError: 'gone'"}


@pytest.mark.parametrize("error", [StopIteration(), RuntimeError(), KeyboardInterrupt(), SystemExit(2)], ids=repr)
def test_the_functions_own_exception_comes_out(holdpoint, server, error):
    def work():
        raise error

    with pytest.raises(type(error)) as raised:
        holdpoint.guard(work)()
    assert raised.value is error
    assert server.requests[-1].body["exitCode"] == 1


def test_a_function_may_leave_a_task_group_open(server):
    async def main():
        async with AsyncHoldpoint(url=server.url, token="t") as holdpoint, contextlib.AsyncExitStack() as stack:

            @holdpoint.guard
            async def connect():
                await stack.enter_async_context(anyio.create_task_group())

            await connect()

    asyncio.run(main())
    assert server.requests[-1].body == {"exitCode": 0}
