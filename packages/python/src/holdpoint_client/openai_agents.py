"""Guards the function tools of the OpenAI Agents SDK. A refusal reaches the model as the tool's output."""

import copy
import json
from collections.abc import Iterable
from typing import Any

from agents import FunctionTool, Tool
from agents.tool_context import ToolContext

from ._agent import Outcome, Wait
from ._client import AsyncHoldpoint, Holdpoint
from ._errors import HoldpointError
from ._json import text_of
from ._tool_calls import DEFAULT_WAIT_SECONDS, Describe, ToolCall, ToolGuard

__all__ = ["guard_tools"]

# The framework catches what a tool raises, and returns such a text in its place.
_FAILURES = ("An error occurred while running the tool", "An error occurred while parsing tool arguments")


def _outcome_of(value: object) -> Outcome:
    text = text_of(value)
    return (1, None, text) if text.startswith(_FAILURES) else (0, text, None)


def _input_of(text: str) -> object:
    """Read as the framework reads it, so that what is judged is what the tool gets."""
    try:
        return json.loads(text) if text else {}
    except (ValueError, RecursionError):
        return text


def _guarded(guard: ToolGuard, tool: Tool) -> FunctionTool:
    if not isinstance(tool, FunctionTool):
        cause = f"A {type(tool).__name__} is no function tool, and only those can be guarded."
        raise HoldpointError("invalid_request", f"{cause} Leave it out of this list.")
    run = tool.on_invoke_tool

    async def invoke(context: ToolContext[Any], text: str) -> Any:
        call = ToolCall(
            name=tool.name,
            input=_input_of(text),
            schema=lambda: tool.params_json_schema,
            run=lambda: run(context, text),
            refuse=str,
            outcome_of=_outcome_of,
        )
        return await guard.acall(call)

    guarded = copy.copy(tool)
    guarded.on_invoke_tool = invoke
    return guarded


def guard_tools(
    client: Holdpoint | AsyncHoldpoint,
    tools: Iterable[Tool],
    *,
    describe: Describe | None = None,
    wait: Wait = DEFAULT_WAIT_SECONDS,
) -> list[Tool]:
    """Copies of the tools, whose every call is proposed, waits for any approval, runs and is reported."""
    guard = ToolGuard(client, describe, wait)
    return [_guarded(guard, tool) for tool in tools]
