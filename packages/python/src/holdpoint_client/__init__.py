"""The Python client for Holdpoint, a safety layer for AI agents."""

from ._client import AsyncHoldpoint, Holdpoint
from ._errors import HoldpointError
from ._refusal import RefusedError, explain_refusal, may_run
from .types import Action, Proposal, Status

__all__ = [
    "Action",
    "AsyncHoldpoint",
    "Holdpoint",
    "HoldpointError",
    "Proposal",
    "RefusedError",
    "Status",
    "explain_refusal",
    "may_run",
]
