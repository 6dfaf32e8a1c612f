"""That a stop reaches a running tool, wherever it runs."""

import asyncio
import logging
import multiprocessing
import sys

import pytest

from holdpoint_client import AsyncHoldpoint, Holdpoint
from support import documented, eventually, refusal, status

STOP = {"kind": "stop", "by": "operator"}


@pytest.fixture
def server(serve):
    server = serve(lambda _: (200, {"stops": server.stops}))
    server.stops = []
    return server


@pytest.mark.parametrize("place", ["on the loop", "in a thread"])
def test_a_blocking_tool_hears_an_async_clients_signal(server, place):
    server.stops = [STOP]

    async def main():
        async with AsyncHoldpoint(url=server.url, token="t") as holdpoint:

            def tool():
                return eventually(lambda: holdpoint.signal.is_set())

            return tool() if place == "on the loop" else await asyncio.to_thread(tool)

    assert asyncio.run(main())


def test_a_forked_worker_hears_a_stop(server):
    with Holdpoint(url=server.url, token="t") as holdpoint:
        signal = holdpoint.signal
        eventually(lambda: server.requests)
        worker = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(0 if signal.wait(30) else 1))
        worker.start()
        server.stops = [STOP]
        worker.join()
    assert worker.exitcode == 0


def test_the_poll_logs_only_that_it_fails(serve, caplog):
    caplog.set_level(logging.INFO)
    replies = iter([(200, {"stops": []})])
    server = serve(lambda _: next(replies, refusal("unauthenticated", 401)))
    with Holdpoint(url=server.url, token="t") as holdpoint:
        assert not holdpoint.signal.is_set()
        assert eventually(lambda: caplog.messages) == [
            "Emergency stops cannot be heard for now: It is unauthenticated."
        ]


def test_the_example_in_the_manual(serve):
    copied = []
    server = serve(lambda request: (200, {"stops": [STOP] * len(copied)} if "capab" in request.path else status()))
    with Holdpoint(url=server.url, token="t") as holdpoint:
        names = {"holdpoint": holdpoint, "copy": lambda batch: copied.append(batch) or holdpoint.signal.wait(60)}
        exec(documented("def migrate"), names)
        with pytest.raises(RuntimeError, match="Emergency stop by operator"):
            names["migrate"](3)
    assert copied == [0]
