"""Guards the tools of a LangGraph graph. A refusal reaches the model as the tool's message, and the run continues."""

from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_function
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolNode

from ._agent import Outcome, Wait, succeeded
from ._client import AsyncHoldpoint, Holdpoint
from ._json import text_of
from ._tool_calls import DEFAULT_WAIT_SECONDS, Describe, ToolCall, ToolGuard

__all__ = ["guard_tool_node"]


def _outcome_of(message: object) -> Outcome:
    if not isinstance(message, ToolMessage):
        return succeeded(message)
    return (1, None, text_of(message.content)) if message.status == "error" else succeeded(message.content)


def tool_call(request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> ToolCall:
    call = request.tool_call
    return ToolCall(
        name=call["name"],
        input=call["args"],
        schema=lambda: convert_to_openai_function(request.tool).get("parameters", {}) if request.tool else {},
        run=lambda: handler(request),
        refuse=lambda text: ToolMessage(text, name=call["name"], tool_call_id=call["id"], status="error"),
        outcome_of=_outcome_of,
    )


def guard_tool_node(
    client: Holdpoint | AsyncHoldpoint,
    tools: Sequence[BaseTool | Callable[..., Any]],
    *,
    describe: Describe | None = None,
    wait: Wait = DEFAULT_WAIT_SECONDS,
    **options: Any,
) -> ToolNode:
    """A `ToolNode` whose every call is proposed, waits for any approval, runs and is reported. It gets `options`."""
    guard = ToolGuard(client, describe, wait)
    return ToolNode(
        tools,
        wrap_tool_call=lambda request, handler: guard.call(tool_call(request, handler)),
        awrap_tool_call=lambda request, handler: guard.acall(tool_call(request, handler)),
        **options,
    )
