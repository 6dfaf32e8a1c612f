"""What the framework adapters share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from ._agent import Outcome, Wait
from ._client import AsyncHoldpoint, Holdpoint
from ._proposals import Proposable, tool_action
from ._refusal import RefusedError, explain_failure
from ._steps import Flow

Describe: TypeAlias = Callable[[str, Any], Proposable | None]
"""Gets a tool's name and input, and says what the call amounts to, where it knows better than they tell."""

DEFAULT_WAIT_SECONDS = 300


@dataclass(frozen=True)
class ToolCall:
    name: str
    input: object
    run: Callable[[], Any]
    refuse: Callable[[str], Any]
    """Makes the framework's message that tells the model why the tool did not run."""
    outcome_of: Callable[[Any], Outcome]


@dataclass(frozen=True)
class ToolGuard:
    client: Holdpoint | AsyncHoldpoint
    describe: Describe | None
    wait: Wait

    def call(self, call: ToolCall) -> Any:
        return self.client._blocking.run(self._flow(call))

    async def acall(self, call: ToolCall) -> Any:
        return await self.client._awaiting.run(self._flow(call))

    def _flow(self, call: ToolCall) -> Flow[Any]:
        agent = self.client._agent
        try:
            described = self.describe(call.name, call.input) if self.describe else None
            id = yield from agent.admit(
                tool_action(call.name, call.input) if described is None else described, self.wait
            )
        except RefusedError as refusal:
            return call.refuse(str(refusal))
        except Exception as error:
            return call.refuse(explain_failure(error))
        return (yield from agent.run_and_report(id, call.run, call.outcome_of))
