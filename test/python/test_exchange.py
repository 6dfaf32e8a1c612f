"""Workload identity against a real `holdpoint up`, with tokens from an issuer that its policy trusts."""

import os
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from holdpoint_client import HoldpointError, _identity

TOKENS = Path(os.environ["TEST_OIDC_TOKENS"])


def test_a_renewed_token_is_the_same_agents(connect, monkeypatch):
    reads = []

    def identity():
        reads.append((TOKENS / "right").read_text())
        return reads[-1]

    holdpoint = connect(url=os.environ["TEST_GATEWAY"], identity=identity)
    proposed = holdpoint.propose("ls")
    assert proposed["agent"].startswith("ci-")
    monkeypatch.setattr(_identity, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + 8 * 60))
    assert holdpoint.report(proposed["id"], 0)["state"] == "succeeded"
    assert len(reads) == 2


def test_a_token_for_another_audience_is_refused(connect, monkeypatch):
    monkeypatch.setenv("HOLDPOINT_IDENTITY", str(TOKENS / "wrong"))
    with pytest.raises(HoldpointError) as raised:
        connect().propose("ls")
    assert raised.value.code == "unauthenticated"
