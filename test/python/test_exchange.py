"""Workload identity against a real `holdpoint up`, whose policy gives a job's credentials three seconds."""

import asyncio
import os
import time

import pytest

from holdpoint_client import AsyncHoldpoint, Holdpoint, HoldpointError
from support import as_person


def test_a_job_outlives_its_first_token(meanwhile):
    def approve_late():
        time.sleep(4.1)  # Time is the condition: an expiry is rounded up to a whole second.
        for id in ("first", "second"):
            as_person("approver", "POST", f"/v1/requests/{id}/votes?agent=ci-7", {"choice": "approve"})

    def asking(id):
        return {"id": id, "action": {"kind": "shell", "command": f"echo {id}"}, "approval_required": True}

    options = {"url": os.environ["TEST_GATEWAY"], "identity": "github-actions"}

    async def main():
        with Holdpoint(**options) as blocking:
            async with AsyncHoldpoint(**options) as awaiting:
                await asyncio.to_thread(blocking.propose, asking("first"))
                await awaiting.propose(asking("second"))
                approved = meanwhile(approve_late)
                await asyncio.gather(
                    asyncio.to_thread(blocking.status, "first", wait=60), awaiting.status("second", wait=60)
                )
                approved.result()
                return [blocking.report("first", 0), await awaiting.report("second", 0)]

    assert [(each["agent"], each["state"]) for each in asyncio.run(main())] == [("ci-7", "succeeded")] * 2


def test_a_token_for_another_audience_is_refused(connect, monkeypatch):
    monkeypatch.setenv("HOLDPOINT_IDENTITY", os.environ["TEST_WRONG_AUDIENCE"])
    with pytest.raises(HoldpointError, match="audience") as raised:
        connect().propose("ls")
    assert raised.value.code == "unauthenticated"
