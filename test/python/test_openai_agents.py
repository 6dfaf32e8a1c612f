"""The OpenAI Agents SDK and a real `holdpoint up`. The SDK ships no mock model, so this scripts its `Model`."""

import asyncio

import pytest
from agents import Agent, Model, ModelResponse, Runner, Usage, WebSearchTool, function_tool, set_tracing_disabled
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText

from holdpoint_client import AsyncHoldpoint, Holdpoint, HoldpointError
from holdpoint_client.openai_agents import guard_tools
from support import answer, documented

set_tracing_disabled(True)
refunded = []


@function_tool
def refund(amount: int, force: bool = False) -> str:
    """Refunds an order."""
    if amount == 0:
        raise ValueError("nothing to refund")
    refunded.append(amount)
    return f"refunded {amount}"


class Scripted(Model):
    def __init__(self, *inputs):
        refunded.clear()
        self.inputs = [text if isinstance(text, str) else f'{{"amount": {text}}}' for text in inputs]

    async def get_response(self, system_instructions, input, *_args, **_options):  # noqa: A002
        self.told = [item["output"] for item in input if item.get("type") == "function_call_output"]
        if (turn := len(self.told)) < len(self.inputs):
            said = ResponseFunctionToolCall(
                type="function_call", call_id=f"c{turn}", name="refund", arguments=self.inputs[turn]
            )
        else:
            text = ResponseOutputText(type="output_text", text="done", annotations=[])
            said = ResponseOutputMessage(id="m", type="message", role="assistant", status="completed", content=[text])
        return ModelResponse(output=[said], usage=Usage(), response_id=None)

    def stream_response(self, *_args, **_options):
        raise NotImplementedError


def told(agent):
    assert asyncio.run(Runner.run(agent, "Refund them.")).final_output == "done"
    return agent.model.told


def named(name, arguments):
    action = {"kind": "tool", "server": "agent", "name": name, "arguments": arguments}
    return {"id": f"refund-{arguments['amount']}", "action": action, "approval_required": arguments["amount"] == 50}


@pytest.mark.parametrize("client", [Holdpoint, AsyncHoldpoint])
def test_allowed_blocked_approved_and_failing_calls(credentials, meanwhile, client):
    approved = meanwhile(answer, credentials["name"])
    tools = guard_tools(client(credentials), [refund], describe=named)
    results = told(Agent(name="support", model=Scripted(5, 570, 50, 0), tools=tools))
    assert approved.result()["id"] == "refund-50"
    assert refunded == [5, 50]
    assert results[0::2] == ["refunded 5", "refunded 50"]
    assert "Refunds over 100 are for people." in results[1]
    states = [Holdpoint(credentials).status(f"refund-{amount}")["state"] for amount in (5, 570, 50, 0)]
    assert states == ["succeeded", "blocked", "succeeded", "failed"]


def test_odd_input_is_judged_as_the_tool_would_read_it(credentials):
    model = Scripted('{"amount": 1, "amount": 570}', '{"amount": NaN}', '{"amount": "570"}', "570", "{")
    results = told(Agent(name="support", model=model, tools=guard_tools(Holdpoint(credentials), [refund], wait=0)))
    assert all("did not run" in result for result in results)
    assert refunded == []


def test_a_rule_sees_the_true_that_the_tool_would_get(credentials):
    model = Scripted('{"amount": 5, "force": "yes"}', '{"amount": 5, "force": 1}', '{"amount": "6"}')
    results = told(Agent(name="support", model=model, tools=guard_tools(Holdpoint(credentials), [refund], wait=0)))
    assert all("Forced refunds are for people." in result for result in results[:2])
    assert refunded == [6]


def test_a_hosted_tool_cannot_be_guarded(credentials):
    with pytest.raises(HoldpointError, match="WebSearchTool"):
        guard_tools(Holdpoint(credentials), [WebSearchTool()])


def test_the_example_in_the_manual(credentials):
    names = {"holdpoint": Holdpoint(credentials), "model": Scripted(5, 570), "refund": refund}
    exec(documented("guard_tools"), names)
    assert "blocked" in told(names["agent"])[1]
    assert refunded == [5]
