"""Refusals, worded for a model to read."""

from typing import get_args

from ._errors import HoldpointError
from ._text import clip, visible
from .types import Reason, Risk, Status

_MOST_CONSEQUENCES = 4


def may_run(status: Status) -> bool:
    """Whether the agent may now run the action itself."""
    return not status["execute"] and status["state"] in ("allowed", "approved")


def _reasons(status: Status) -> list[str]:
    """One sentence for each consequence, worst first. A rule's own word says more than the level's does."""
    effects = status["effects"]
    on_effects: dict[int, Reason] = {}
    general: dict[str, Reason] = {}
    for reason in sorted(status["reasons"], key=lambda reason: reason["rule"] == "safety.level"):
        if (index := reason.get("effect", len(effects))) < len(effects):
            on_effects.setdefault(index, reason)
        else:
            general.setdefault(reason["rule"], reason)
    ranks = {risk: rank for rank, risk in enumerate(get_args(Risk))}
    worst = sorted(on_effects, key=lambda index: (-ranks.get(effects[index]["risk"], len(ranks)), index))
    # Each kind is shown before any is repeated, so that a crowd of deletions cannot hide another consequence.
    firsts = {effects[index]["kind"]: index for index in reversed(worst)}.values()
    worst.sort(key=lambda index: index not in firsts)
    shown = [*(on_effects[index] for index in worst[:_MOST_CONSEQUENCES]), *general.values()]
    lines = [f"{clip(reason['message'], 400)} [{reason['rule']}]" for reason in shown]
    if left := worst[_MOST_CONSEQUENCES:]:
        kinds = dict.fromkeys(effects[index]["kind"] for index in left)
        lines.append(f"It has at least {len(left)} more such effects: {', '.join(kinds)}.")
    return lines


def explain_refusal(status: Status) -> str:
    """What was refused, by which rule, and what to do next."""
    headline, advice = f"Holdpoint request {status['id']} has ended as {status['state']}.", status["next"]
    if status["state"] == "blocked":
        headline = "Holdpoint blocked this."
    elif status["state"] == "pending":
        headline = f"Denied for now: Holdpoint request {status['id']} is pending a person's approval."
        advice = "Try the same action again in a while: it runs once it is approved. Do not try it another way."
    return visible(" ".join([headline, "It did not run now.", *_reasons(status), advice]))


def explain_failure(error: Exception) -> str:
    return visible(f"Holdpoint could not decide, so this did not run. {error}")


class RefusedError(HoldpointError):
    """An action was not allowed, or not yet. The message is written for a model to read."""

    def __init__(self, status: Status) -> None:
        super().__init__("forbidden", explain_refusal(status))
        self.status = status

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.status,)
