"""Python values as the protocol's JSON. What cannot be written exactly is refused: it could not be judged."""

import dataclasses
import datetime
import json
import os
import re
from collections.abc import Mapping
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

from ._errors import HoldpointError
from .types import MAX_NESTING, MAX_PROPOSAL_BYTES

_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?", re.ASCII)


def _unwritable(path: str, cause: str) -> HoldpointError:
    advice = "Pass JSON values, or give `describe`, a function that says what the call amounts to."
    return HoldpointError("invalid_request", f"{path} cannot be written as JSON: it {cause}. {advice}")


def _too_large() -> HoldpointError:
    limit = f"the limit is {MAX_PROPOSAL_BYTES // 1024} KiB"
    return HoldpointError("too_large", f"The request is too large: {limit}. Send it in smaller parts.")


def _number(value: int | float | Decimal, path: str) -> object:
    """A number that the server's floats would change travels as {"$number": "DIGITS"}."""
    exact = Decimal(value)
    if not exact.is_finite():
        raise _unwritable(path, f"is {value}")
    if isinstance(value, float):
        return value
    is_whole = exact.as_tuple().exponent == 0
    # JavaScript writes a whole number from 1e21 up as a float.
    if Decimal(repr(float(exact))) != exact or (is_whole and exact.adjusted() >= 21):
        return {"$number": str(exact)}
    return int(exact) if is_whole else float(exact)


def to_json(value: object, path: str, depth: int = 1) -> Any:
    """A copy made of JSON's own types. `path` names the value in errors, which never quote it."""
    if isinstance(value, Enum):
        return to_json(value.value, path, depth)
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, int | float | Decimal):
        return _number(value, path)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if depth > MAX_NESTING:
        cause = f"The request is nested more than {MAX_NESTING} levels deep, or holds itself."
        raise HoldpointError("too_deep", f"{cause} Flatten it.")
    if isinstance(value, list | tuple):
        return [to_json(item, f"{path}.{index}", depth + 1) for index, item in enumerate(value)]
    if isinstance(value, set | frozenset):
        return sorted(to_json(list(value), path, depth), key=json.dumps)
    return {key: to_json(field, f"{path}.{key}", depth + 1) for key, field in _fields(value, path).items()}


def _fields(value: object, path: str) -> dict[str, object]:
    if isinstance(value, Mapping):
        fields = {str(key): field for key, field in value.items() if type(key) is int}
        fields |= {key: field for key, field in value.items() if isinstance(key, str)}
        if len(fields) < len(value):
            raise _unwritable(path, "has a key that is not text")
        return fields
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    # A Pydantic model. Iterating gives every field, where `model_dump` may leave some out or rewrite them.
    if hasattr(type(value), "model_dump") and hasattr(value, "__iter__"):
        return dict(iter(value))
    raise _unwritable(path, f"is of type {type(value).__name__}")


def encode(value: object) -> bytes:
    # A lone surrogate, as in a file name that is not UTF-8, becomes its JSON escape.
    body = json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")
    if len(body) > MAX_PROPOSAL_BYTES:
        raise _too_large()
    return body


def _held_number(fields: dict[str, Any]) -> object:
    digits = fields.get("$number")
    if len(fields) != 1 or not isinstance(digits, str) or not (match := _NUMBER.fullmatch(digits)):
        return fields
    return Decimal(digits) if match.lastindex else int(digits)


def decode(body: bytes) -> dict[str, Any]:
    """The object in a reply. It is empty if the reply is anything else."""
    try:
        value = json.loads(body, object_hook=_held_number)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def text_of(value: object) -> str:
    """A result as text for a report. The action has run, so this never fails."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    try:
        return json.dumps(to_json(value, "result"), ensure_ascii=False)
    except Exception:
        return f"<{type(value).__name__}>"
