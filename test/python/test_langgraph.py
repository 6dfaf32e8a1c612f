"""LangGraph and LangChain, on LangChain's fake model and a real `holdpoint up`."""

import asyncio
import json
from typing import Literal

import pytest
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import ToolException, tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition
from pydantic import BaseModel, Field

from holdpoint_client import AsyncHoldpoint, Holdpoint
from holdpoint_client.langchain import HoldpointMiddleware
from holdpoint_client.langgraph import guard_tool_node
from support import answer, documented, pending

refunded = []


@tool
def refund(amount: int, force: bool = False) -> str:
    """Refunds an order."""
    if amount == 0:
        raise ToolException("nothing to refund")
    refunded.append(amount)
    return f"refunded {amount}"


refund.handle_tool_error = True


class Model(FakeMessagesListChatModel):
    def bind_tools(self, tools, **_):
        return self


def refunding(*amounts):
    refunded.clear()
    calls = [{"name": "refund", "args": {"amount": amount}, "id": f"call-{amount}"} for amount in amounts]
    return Model(responses=[*(AIMessage("", tool_calls=[call]) for call in calls), AIMessage("done")])


def graph_of(model, tools):
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", tools)
    graph.add_edge(START, "model").add_edge("tools", "model").add_conditional_edges("model", tools_condition)
    return graph.compile()


def graph(model, holdpoint, **options):
    return graph_of(model, guard_tool_node(holdpoint, [refund], **options))


def agent(model, holdpoint, **options):
    return create_agent(model, [refund], middleware=[HoldpointMiddleware(holdpoint, **options)])


def told(runnable, is_async=False):
    given = {"messages": [("user", "Refund them.")]}
    messages = (asyncio.run(runnable.ainvoke(given)) if is_async else runnable.invoke(given))["messages"]
    assert messages[-1].content == "done"
    return [message.content for message in messages if isinstance(message, ToolMessage)]


def named(name, arguments):
    action = {"kind": "tool", "server": "agent", "name": name, "arguments": arguments}
    return {"id": f"refund-{arguments['amount']}", "action": action, "approval_required": arguments["amount"] == 50}


@pytest.mark.parametrize("build", [graph, agent])
@pytest.mark.parametrize(("client", "is_async"), [(Holdpoint, False), (AsyncHoldpoint, True)])
def test_allowed_blocked_approved_and_failing_calls(credentials, meanwhile, build, client, is_async):
    approved = meanwhile(answer, credentials["name"])
    results = told(build(refunding(5, 570, 50, 0), client(credentials), describe=named), is_async)
    assert approved.result()["id"] == "refund-50"
    assert refunded == [5, 50]
    assert results[0::2] == ["refunded 5", "refunded 50"]
    assert "Refunds over 100 are for people." in results[1]
    states = [Holdpoint(credentials).status(f"refund-{amount}")["state"] for amount in (5, 570, 50, 0)]
    assert states == ["succeeded", "blocked", "succeeded", "failed"]


def test_a_call_that_still_waits_runs_when_it_is_tried_again(credentials):
    holdpoint = Holdpoint(credentials, defaults={"approval_required": True})
    assert "Try the same action again" in told(graph(refunding(7), holdpoint, wait=0), is_async=True)[0]
    assert refunded == []
    assert answer(credentials["name"])["action"]["arguments"] == {"amount": 7, "force": False}
    assert told(graph(refunding(7), holdpoint)) == ["refunded 7"]


def calling(name, arguments):
    refunded.clear()
    return Model(
        responses=[AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": "c"}]), AIMessage("done")]
    )


@pytest.mark.parametrize("build", [graph, agent])
def test_a_rule_sees_the_true_that_the_tool_would_get(credentials, build):
    [result] = told(build(calling("refund", {"amount": 5, "force": "yes"}), Holdpoint(credentials), wait=0))
    assert "Forced refunds are for people." in result
    assert refunded == []


def test_nested_arguments_are_judged_as_the_tool_gets_them(credentials):
    class Card(BaseModel):
        kind: Literal["card"]
        instant: bool = True

    class Cash(BaseModel):
        kind: Literal["cash"]
        notes: int = 1

    class Line(BaseModel):
        price: float | None
        by: Card | Cash
        code: int | str

    seen = {}

    @tool
    def pay(lines: list[Line], flags: dict[str, bool], pair: tuple[int, bool], limit: int = 9):
        """Pays."""
        seen["got"] = {"lines": [line.model_dump() for line in lines], "flags": flags, "pair": [*pair], "limit": limit}

    def describe(_name, arguments):
        seen["judged"] = arguments
        return "ls"

    lines = [{"price": "1.5", "by": {"kind": "card"}, "code": "7"}, {"price": None, "by": {"kind": "cash"}, "code": 7}]
    model = calling("pay", {"lines": lines, "flags": {"a": "off", "b": 1}, "pair": ["1_000", "t"]})
    told(graph_of(model, guard_tool_node(Holdpoint(credentials), [pay], describe=describe)))
    assert json.dumps(seen["judged"], sort_keys=True) == json.dumps(seen["got"], sort_keys=True)


def test_an_error_is_a_refusal(credentials):
    assert "could not decide" in told(graph(refunding(5), Holdpoint({**credentials, "token": "wrong"})))[0]
    assert refunded == []


def test_every_field_of_a_pydantic_model_is_judged(credentials):
    class Order(BaseModel):
        amount: int = Field(exclude=True)

    holdpoint = Holdpoint(credentials, defaults={"approval_required": True})
    holdpoint.propose({"kind": "tool", "server": "s", "name": "n", "arguments": {"order": Order(amount=3)}})
    assert pending(credentials["name"])["action"]["arguments"] == {"order": {"amount": 3}}


def test_the_example_in_the_manual(credentials):
    names = {"holdpoint": Holdpoint(credentials), "model": refunding(5, 570), "refund": refund}
    exec(documented("guard_tool_node"), names)
    assert "blocked" in told(names["agent"])[1]
    assert "blocked" in told(graph_of(refunding(5, 570), names["tools"]))[1]
    assert refunded == [5]
