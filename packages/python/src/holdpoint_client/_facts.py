"""What this process can see that bears on an action of its own."""

import os
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

from .types import Facts


def _paths(action: object) -> Iterator[str]:
    match action:
        case {"kind": "batch", "parts": list(parts)}:
            for part in parts:
                yield from _paths(part)
        case {"kind": "file", **fields}:
            yield from (path for name in ("path", "to") if isinstance(path := fields.get(name), str))


def _redirection(path: str, workspace: str) -> str | None:
    """None unless a symlink redirects the path. A workspace that is itself reached by a link keeps its given name."""
    if path.startswith(("/dev/", "/proc/")) or "\0" in path:
        return None
    real, real_workspace = PurePosixPath(os.path.realpath(path)), os.path.realpath(workspace)
    if real_workspace != "/" and real.is_relative_to(real_workspace):
        real = workspace / real.relative_to(real_workspace)
    return None if str(real) == os.path.normpath(path) else str(real)


def own_facts(action: object, context: Mapping[str, Any]) -> Facts:
    """Where the paths of a file action lead, under the spellings by which the server asks."""
    if not isinstance(cwd := context.get("cwd"), str):
        return {}
    asked = []
    for path in _paths(action):
        spelt = f"{context.get('home', '~')}{path[1:]}" if path.partition("/")[0] == "~" else path
        joined = spelt if spelt.startswith("/") else f"{cwd}/{spelt}"
        # A deletion does not follow the last link.
        asked += [joined, os.path.dirname(joined.rstrip("/"))]
    workspace = str(context.get("workspace", cwd))
    real_paths = {path: real for path in asked if path and (real := _redirection(path, workspace))}
    return {"realPaths": real_paths} if real_paths else {}
