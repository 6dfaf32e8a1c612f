"""What the framework adapters share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from ._agent import Outcome, Wait
from ._arguments import Schema, as_received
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
    schema: Callable[[], Schema]
    """Gives the JSON Schema of the tool's parameters."""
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
            schema = call.schema()

            def action() -> Proposable:
                received = as_received(call.input, schema, schema)
                described = self.describe(call.name, received) if self.describe else None
                return tool_action(call.name, received) if described is None else described

            id = yield from agent.admit(action, self.wait)
        except RefusedError as refusal:
            return call.refuse(str(refusal))
        except Exception as error:
            return call.refuse(explain_failure(error))
        return (yield from agent.run_and_report(id, call.run, call.outcome_of))
