"""Turns what a caller gives into the proposal that is sent."""

import functools
import inspect
import os
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from ._errors import HoldpointError
from ._json import to_json
from .types import Action, Proposal, ToolAction

Proposable: TypeAlias = str | Action | Proposal

_PROJECT_FILES = (
    ".git",
    ".hg",
    "package.json",
    "pyproject.toml",
    "go.mod",
    "Cargo.toml",
    "pom.xml",
    "Gemfile",
    "Makefile",
)


def tool_action(name: str, given: object) -> ToolAction:
    """A call of a named tool. Input that is not an object goes under the key `input`."""
    arguments = given if isinstance(given, Mapping) else {"input": given}
    return {"kind": "tool", "server": "agent", "name": name, "arguments": arguments}


def call_action(function: Callable[..., object], args: tuple[object, ...], kwargs: Mapping[str, object]) -> ToolAction:
    """A function's call, with each argument under its parameter's name, however it was passed."""
    if isinstance(function, functools.partial):
        return call_action(function.func, (*function.args, *args), {**function.keywords, **kwargs})
    signature = inspect.signature(function)
    given = signature.bind(*args, **kwargs).arguments
    arguments: dict[str, object] = {}
    for position, (name, parameter) in enumerate(signature.parameters.items()):
        if position == 0 and name in ("self", "cls") and _is_defined_in_class(function):
            continue
        if name not in given:
            # A default acts as much as an argument does. One that is not JSON is a sentinel or a dependency.
            if parameter.default is not parameter.empty and _is_json(parameter.default):
                arguments[name] = parameter.default
        elif parameter.kind is parameter.VAR_KEYWORD and arguments.keys().isdisjoint(given[name]):
            arguments |= given[name]
        else:
            arguments[name] = given[name]
    return tool_action(getattr(function, "__name__", type(function).__name__), arguments)


def _is_defined_in_class(function: object) -> bool:
    """And not yet bound, so that its first argument is the object."""
    owner = getattr(function, "__qualname__", "").rpartition(".")[0]
    return bool(owner) and not owner.endswith("<locals>") and not inspect.ismethod(function)


def _is_json(value: object) -> bool:
    try:
        to_json(value, "")
    except HoldpointError:
        return False
    return True


def _set_fields(fields: object, name: str) -> dict[str, Any]:
    """Without those that are None, which would otherwise replace a default."""
    if not isinstance(fields, Mapping):
        raise HoldpointError("invalid_request", f"{name} must be a dict, not {type(fields).__name__}.")
    return {key: value for key, value in fields.items() if value is not None}


def merged(given: Proposable, defaults: Mapping[str, object]) -> dict[str, Any]:
    """A copy in JSON's types, with the defaults and an id."""
    fields: object = {"kind": "shell", "command": given} if isinstance(given, str) else given
    if not isinstance(fields, Mapping):
        raise HoldpointError("invalid_request", "Give a shell command, an action or a proposal.")
    own = {"action": fields} if "kind" in fields else _set_fields(fields, "A proposal")
    shared = _set_fields(defaults, "`defaults`")
    context = _set_fields(shared.get("context", {}), "`context`") | _set_fields(own.get("context", {}), "`context`")
    proposal: dict[str, Any] = to_json(shared | {"id": str(uuid.uuid4())} | own | {"context": context}, "proposal")
    _spell_out_parameters(proposal.get("action"))
    return proposal


def _spell_out_parameters(action: object) -> None:
    """A number that the server would round goes to a database as text, which keeps every digit."""
    match action:
        case {"kind": "batch", "parts": list(parts)}:
            for part in parts:
                _spell_out_parameters(part)
        case {"kind": "sql", "parameters": list(parameters)}:
            parameters[:] = [each.get("$number", each) if isinstance(each, dict) else each for each in parameters]


def _nearest_with(folder: str, names: tuple[str, ...]) -> str | None:
    """A repository of dotfiles does not make the whole home folder a project."""
    for place in (Path(folder), *Path(folder).parents):
        if place in (Path(os.path.expanduser("~")), place.parent):
            break
        if any(os.path.lexists(place / name) for name in names):
            return str(place)
    return None


def own_context(given: Mapping[str, Any]) -> dict[str, Any]:
    """For an action that this process runs: where it is, as far as the caller has not said."""
    if os.name != "posix":
        return dict(given)  # The protocol's paths are POSIX paths.
    cwd = str(given.get("cwd") or given.get("workspace") or os.getcwd())
    found = {"cwd": cwd, "workspace": _nearest_with(cwd, (".git",)) or cwd, "home": os.path.expanduser("~")}
    return {key: path for key, path in found.items() if path.startswith("/")} | dict(given)


def executor_context(given: Mapping[str, Any], *, is_local_agent: bool) -> dict[str, Any]:
    """Has the server refuse to execute in any other project than this process's, unless the caller named a place."""
    if "cwd" in given or "workspace" in given or os.name != "posix":
        return dict(given)
    # Every program on this machine shares the local agent. An enrolled one may stand in no project.
    stands_in_project = is_local_agent or _nearest_with(os.getcwd(), _PROJECT_FILES)
    return {**given, "workspace": os.getcwd()} if stands_in_project else dict(given)
