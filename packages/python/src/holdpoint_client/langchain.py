"""Guards the tools of LangChain's `create_agent`. A refusal reaches the model, and the run continues."""

from collections.abc import Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langgraph.prebuilt.tool_node import ToolCallRequest

from ._agent import Wait
from ._client import AsyncHoldpoint, Holdpoint
from ._tool_calls import DEFAULT_WAIT_SECONDS, Describe, ToolGuard
from .langgraph import tool_call

__all__ = ["HoldpointMiddleware"]


class HoldpointMiddleware(AgentMiddleware[Any, Any]):
    """List it last, so that no other middleware changes a call after it is judged."""

    def __init__(
        self, client: Holdpoint | AsyncHoldpoint, *, describe: Describe | None = None, wait: Wait = DEFAULT_WAIT_SECONDS
    ) -> None:
        super().__init__()
        self._guard = ToolGuard(client, describe, wait)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        return self._guard.call(tool_call(request, handler))

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        return await self._guard.acall(tool_call(request, handler))
