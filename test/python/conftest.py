import asyncio
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from holdpoint_client import AsyncHoldpoint, Holdpoint
from support import StandIn, as_person


class Awaited:
    """Gives `AsyncHoldpoint` the face of `Holdpoint`, so that one test covers both."""

    def __init__(self, *args, **options):
        self.client = AsyncHoldpoint(*args, **options)
        self.runner = asyncio.Runner()

    def __getattr__(self, name):
        return lambda *args, **options: self.runner.run(getattr(self.client, name)(*args, **options))

    def guard(self, function, **options):
        async def body(*args, **kwargs):
            return function(*args, **kwargs)

        body.__name__, body.__wrapped__ = function.__name__, function
        guarded = self.client.guard(body, **options)
        return lambda *args, **kwargs: self.runner.run(guarded(*args, **kwargs))

    def close(self):
        self.runner.run(self.client.close())
        self.runner.close()


@pytest.fixture(params=[Holdpoint, Awaited], ids=["sync", "async"])
def connect(request):
    opened = []

    def connect(*args, **options):
        opened.append(request.param(*args, **options))
        return opened[-1]

    yield connect
    for client in opened:
        client.close()


@pytest.fixture
def credentials():
    return as_person("operator", "POST", "/v1/agents", {"name": f"py-{uuid.uuid4().hex[:8]}", "workspace": None})


@pytest.fixture
def meanwhile():
    with ThreadPoolExecutor(8) as pool:
        yield pool.submit


@pytest.fixture
def serve():
    started = []

    def serve(reply):
        started.append(StandIn(reply))
        return started[-1]

    yield serve
    for server in started:
        server.shutdown()
        server.server_close()
