"""Two proposals wait for a person while `up` is killed, and a third is made while it is down."""

import asyncio
from pathlib import Path

from holdpoint_client import AsyncHoldpoint, Holdpoint


def append(name):
    with open(name, "a") as file:
        file.write("once\n")


def asking(id, command):
    return {"id": id, "action": {"kind": "shell", "command": command}, "approval_required": True}


async def main():
    async with AsyncHoldpoint(retry_seconds=120) as holdpoint:
        guarded = holdpoint.guard(append, describe=lambda name: asking("before-guard", f"echo once >> {name}"))

        async def guard():
            await asyncio.to_thread(guarded, "guarded.txt")
            return await holdpoint.status("before-guard")

        async def during():
            while not await asyncio.to_thread(Path("is-down").exists):  # noqa: ASYNC110
                await asyncio.sleep(0.02)
            print("proposing during the outage", flush=True)
            return await asyncio.to_thread(Holdpoint(retry_seconds=120).run, "echo once >> during.txt")

        ended = await asyncio.gather(
            holdpoint.run(asking("before-run", "echo once >> executed.txt")), guard(), during()
        )
        print(*(status["state"] for status in ended))


asyncio.run(main())
