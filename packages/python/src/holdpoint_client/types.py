# Generated from the published JSON Schemas by `npm run build:python-types`. Do not edit.
"""What agents and Holdpoint say to each other. Each is a plain dict, with the protocol's own field names."""

from collections.abc import Mapping, Sequence
from typing import Any, Final, Literal, NotRequired, TypeAlias, TypedDict

MAX_PROPOSAL_BYTES: Final = 524288
MAX_NESTING: Final = 64
FINAL_STATES: Final = ("blocked", "rejected", "expired", "cancelled", "succeeded", "failed", "unknown")


class StoredBytes(TypedDict):
    bytes: int
    sha256: str


class ShellAction(TypedDict):
    kind: Literal["shell"]
    command: str
    stdin: NotRequired[str | StoredBytes | None]
    """Its standard input: text, which is judged with the command, or bytes that were stored before."""


class FileReadAction(TypedDict):
    kind: Literal["file"]
    path: str
    op: Literal["read"]


class FileWriteAction(TypedDict):
    kind: Literal["file"]
    path: str
    op: Literal["write"]
    content: str


class FileDeleteAction(TypedDict):
    kind: Literal["file"]
    path: str
    op: Literal["delete"]


class FileMoveAction(TypedDict):
    kind: Literal["file"]
    path: str
    op: Literal["move"]
    to: str


class FileChmodAction(TypedDict):
    kind: Literal["file"]
    path: str
    op: Literal["chmod"]
    mode: str


class HttpAction(TypedDict):
    kind: Literal["http"]
    method: str
    url: str
    headers: NotRequired[Mapping[str, str] | None]
    body: NotRequired[str | None]


class SqlAction(TypedDict):
    kind: Literal["sql"]
    statement: str
    """One statement, or several that share a transaction."""
    parameters: NotRequired[Sequence[str | float | bool | None] | None]
    """The values of $1, $2 and so on, counted across the statements."""
    dialect: NotRequired[Literal["postgres", "mysql", "sqlite", "clickhouse"] | None]
    database: NotRequired[str | None]


class ToolAction(TypedDict):
    kind: Literal["tool"]
    server: str
    name: str
    arguments: Mapping[str, Any]
    annotations: NotRequired[Mapping[str, Any] | None]


class IntentAction(TypedDict):
    kind: Literal["intent"]
    text: str


class BatchAction(TypedDict):
    kind: Literal["batch"]
    parts: Sequence[ShellAction | FileReadAction | FileWriteAction | FileDeleteAction | FileMoveAction | FileChmodAction | HttpAction | SqlAction | ToolAction | IntentAction]
    """They run together or not at all, on one verdict and one approval."""


Action: TypeAlias = ShellAction | FileReadAction | FileWriteAction | FileDeleteAction | FileMoveAction | FileChmodAction | HttpAction | SqlAction | ToolAction | IntentAction | BatchAction


class Push(TypedDict):
    ref: str
    deletes: bool


class Traffic(TypedDict):
    command: str
    """The command whose code sent it."""
    run: Literal["hook", "executor", "rehearsal", "preview"]
    expected: NotRequired[Literal["named", "everyday"] | None]
    """The allowed command names this request, or it fetches from a configured registry or remote."""
    knownHost: NotRequired[bool | None]
    """A client in the allowed command talks to this host."""
    secrets: NotRequired[Sequence[str] | None]
    """The names of the known secrets whose values it carries."""
    credentials: NotRequired[Sequence[str] | None]
    """The names of the secrets that the gate would add to it."""
    pushes: NotRequired[Sequence[Push] | None]
    """What a git push would update."""
    barred: NotRequired[str | None]
    """Why its address is never reached."""


class Context(TypedDict):
    workspace: NotRequired[str | None]
    cwd: NotRequired[str | None]
    home: NotRequired[str | None]
    folders: NotRequired[Sequence[str] | None]
    """More folders that the agent's host counts as workspace."""
    layers: NotRequired[Sequence[Literal["keep", "contain", "gate", "mask"]] | None]
    """What protects the action where the agent's host runs it, by the hook's word."""
    traffic: NotRequired[Traffic | None]
    """Set by the gate, on a request that confined code is making."""
    branch: NotRequired[str | None]
    platform: NotRequired[str | None]
    environment: NotRequired[str | None]


class PathContents(TypedDict):
    files: int
    unrestorable: int
    """How many of the files git cannot restore."""
    edited: NotRequired[int | None]
    """How many are tracked by git and hold uncommitted changes."""
    uncompared: NotRequired[int | None]
    """How many more may hold such changes, since they could not be compared."""
    absent: NotRequired[bool | None]
    """True when nothing at all is at the path."""
    partial: NotRequired[bool | None]
    """True when counting stopped early, so that the figures are a floor."""


class Untracked(TypedDict):
    files: int
    own: NotRequired[bool | None]


class Folder(TypedDict):
    root: str
    kind: Literal["folder", "tree", "linked"]
    holdsSecrets: NotRequired[bool | None]


class InstructionFile(TypedDict):
    path: str
    digest: str
    """Changes whenever the file does. \"unknown\" where it could not be read."""
    namespaces: NotRequired[Sequence[str] | None]
    """Of the objects in a manifest. \"\" stands for the command's own."""
    text: NotRequired[str | None]
    note: NotRequired[str | None]
    """Why the text is left out or cut short."""


class Facts(TypedDict):
    branch: NotRequired[str | None]
    pushBranch: NotRequired[str | None]
    """The remote branch that a bare `git push` would update."""
    kubeContext: NotRequired[str | None]
    cloudProfile: NotRequired[str | None]
    variables: NotRequired[Mapping[str, str] | None]
    """Variables that steer a remote client, without credentials. \"\" where one is not set."""
    places: NotRequired[Mapping[str, Mapping[Literal["context", "cluster", "profile", "account", "project", "region", "environment", "namespace", "machine", "host", "database", "repository", "stack", "folder", "config"], str | None]] | None]
    """Where a client's settings files point it, by SYSTEM#FILE#NAME."""
    realPaths: NotRequired[Mapping[str, str] | None]
    """Where a path leads, if a symlink redirects it."""
    usualPaths: NotRequired[Mapping[str, str] | None]
    """What a path is usually called, from the home folder, if a variable or symlink has moved its folder."""
    contents: NotRequired[Mapping[str, PathContents] | None]
    """What is at a path or glob that would be lost."""
    plainFiles: NotRequired[Sequence[str] | None]
    """Paths that are known to be files, and not folders."""
    untracked: NotRequired[Mapping[str, Untracked] | None]
    """What `git clean` would delete, by PATH#unignored or PATH#all, and whether this session made all of it."""
    own: NotRequired[Mapping[str, Literal["files", "edits"]] | None]
    """Paths at which this agent session made all the files, or all the uncommitted changes."""
    folders: NotRequired[Mapping[str, Folder] | None]
    """The working tree that holds a path, or else its folder. A `linked` tree shares the workspace's repository."""
    ports: NotRequired[Mapping[str, Literal["own", "free"]] | None]
    """Loopback ports on which a server of this agent session listens, or nothing does."""
    page: NotRequired[str | None]
    """The URL of the page that the tool's browser shows."""
    scripts: NotRequired[Mapping[str, str] | None]
    """The text of a shell script by its path, a package.json script by FOLDER#NAME, or a make recipe by MAKEFILE#TARGET."""
    instructions: NotRequired[Mapping[str, Sequence[InstructionFile]] | None]
    """The files that the action takes instructions from, such as manifests and SQL, by PATH#FORMAT."""
    largeScripts: NotRequired[Sequence[str] | None]
    """The paths of shell scripts that are too large to give."""
    failure: NotRequired[str | None]
    """Why a look-up failed. The action is then blocked."""


class PolicyContext(TypedDict):
    level: NotRequired[Literal["strict", "moderate", "permissive"] | None]
    mode: NotRequired[Literal["read_only", "ci", "development", "full"] | None]
    profile: NotRequired[Literal["local_minimal", "sandbox_compute_and_store", "sandbox_network_restricted", "operator_full"] | None]
    permissions: NotRequired[Mapping[Literal["filesystemRead", "filesystemWrite", "shellExecution", "gitWrite", "networkAccess"], bool | None] | None]
    blocked_tools: NotRequired[Sequence[str] | None]
    allowed_commands: NotRequired[Sequence[str] | None]
    blocked_commands: NotRequired[Sequence[str] | None]
    allowed_hosts: NotRequired[Sequence[str] | None]
    blocked_hosts: NotRequired[Sequence[str] | None]
    environment: NotRequired[str | None]
    """As `context.environment`: it brings restrictions, and no permission."""
    window: NotRequired[str | None]
    """One of the policy's windows. Outside it, the proposal is read-only."""


class Proposal(TypedDict):
    version: NotRequired[Literal[1] | None]
    id: NotRequired[str | None]
    """Chosen by the agent. Sending it again never acts twice."""
    session: NotRequired[str | None]
    reason: NotRequired[str | None]
    """The agent's own words."""
    execute: NotRequired[bool | None]
    """True: the executor runs it. False: the agent does, then reports."""
    action: Action
    context: NotRequired[Context | None]
    facts: NotRequired[Facts | None]
    on_behalf_of: NotRequired[str | None]
    """The person for whom the agent acts."""
    traceparent: NotRequired[str | None]
    approval_required: NotRequired[bool | None]
    """Ask a person even where the policy would allow."""
    cost: NotRequired[float | None]
    """What this action costs, in the unit of the budgets. A rule may work out more."""
    budget_limit: NotRequired[float | None]
    """The most that this session may have cost, this action included."""
    policy_context: NotRequired[str | PolicyContext | None]
    """Further restrictions. A name that is not a level, mode, profile or window is read-only."""
    trust_domain: NotRequired[str | None]
    """One of the policy's trust domains. An unlisted one is read-only."""
    allowed_tools: NotRequired[Sequence[str] | None]
    """Action kinds, tool names or server/name pairs. Any other is blocked."""


Verdict: TypeAlias = Literal["allow", "ask", "block"]


Risk: TypeAlias = Literal["safe", "warning", "dangerous"]


class Effect(TypedDict):
    kind: Literal["filesystem.read", "filesystem.write", "filesystem.delete", "filesystem.permissions", "git.read", "git.write", "git.discard", "git.push", "git.rewrite", "shell.read", "shell.run", "shell.install", "shell.network", "shell.sudo", "shell.system", "shell.opaque", "api.read", "api.write", "api.admin", "infra.read", "infra.write", "infra.delete", "database.read", "database.write", "database.delete", "database.schema", "database.admin", "tool.read", "tool.write", "tool.delete", "tool.opaque", "secret.read", "secret.send", "guard.tamper"]
    target: str
    """An absolute path or glob, a branch, a URL, a resource, a program, or \"unknown\"."""
    scope: Literal["workspace", "temp", "host", "remote", "unknown"]
    network: bool
    risk: Risk
    why: str
    """A clause that an approver can read."""
    traits: NotRequired[Sequence[Literal["listing", "toolchain", "home", "build-output", "overwrite", "recursive", "dependencies", "production", "protected-branch", "commit", "merge", "shutdown", "loopback", "redirected", "diverted", "elsewhere", "gated", "guessed", "own", "page", "new-worktree", "linked", "sqlite", "sample", "git-hooks", "total", "unread"]]]
    part: NotRequired[str]
    """The part of the command that has this effect."""
    partIndex: NotRequired[int]
    """The part of a batch that has this effect, from 0."""
    program: NotRequired[str]
    """The program that has it. Every program that would run has an effect."""
    host: NotRequired[str]
    """The host that it contacts, where that is known."""
    place: NotRequired[Mapping[Literal["context", "cluster", "profile", "account", "project", "region", "environment", "namespace", "machine", "host", "database", "repository", "stack", "folder", "config"], str]]
    """Where a remote effect lands. A part may be \"unknown\"."""
    folder: NotRequired[str]
    """For a path outside the workspace: the folder that a yes is remembered for."""
    instructions: NotRequired[str]
    """A digest of the files and input that its program takes instructions from."""
    count: NotRequired[int]
    """How many files, rows or objects it covers, where that is known."""
    times: NotRequired[int | Literal["unknown"]]
    """How often its `part` may run, where that is more than once."""
    unrestorable: NotRequired[int]
    """How many of those files git cannot restore."""
    safer: NotRequired[str]
    """A safer way to the same end."""


class Reason(TypedDict):
    rule: str
    message: str
    effect: NotRequired[int]
    """The index of the effect that the rule spoke about."""


class Observation(TypedDict):
    rule: str
    message: str
    effect: NotRequired[int]
    """The index of the effect that the rule spoke about."""
    verdict: Verdict


class Memory(TypedDict):
    secretRead: NotRequired[bool]
    tightened: NotRequired[bool]
    halted: NotRequired[bool]


State: TypeAlias = Literal["allowed", "pending", "approved", "running", "blocked", "rejected", "expired", "cancelled", "succeeded", "failed", "unknown"]


class Revised(TypedDict):
    times: int
    why: str


class Edit(TypedDict):
    by: str
    note: NotRequired[str]
    summary: str
    action: NotRequired[Action]


class Approval(TypedDict):
    deadline: str
    joined: NotRequired[str]
    """The earlier proposal of the same action, whose request this one shares."""
    edit: NotRequired[Edit]
    """What an approver put in place of the agent's action. `action` is left out if long or holding a secret."""


class Counts(TypedDict):
    summary: str
    """Such as \"Deletes 200 files, 3 of them not in git\"."""
    created: int
    changed: int
    deleted: int
    renamed: int
    unrestorable: int
    """Lost files whose content git does not hold, or remote items that cannot come back."""
    buildOutput: int
    """Git-ignored files, which the other counts leave out."""
    undoable: bool
    system: NotRequired[Literal["postgres", "kubernetes", "terraform", "git"]]
    """Whose rows, objects, resources or refs it counts, if not files."""
    names: NotRequired[Sequence[str]]
    """The first 100 of the remote items."""


class Execution(TypedDict):
    workspace: NotRequired[str]
    """The workspace that it acts in."""
    startedAt: NotRequired[str]
    impact: NotRequired[str]
    """What it was measured to change. Absent when that was not measured."""
    counts: NotRequired[Counts]
    unmeasured: NotRequired[str]
    """Why it was put to a person without a preview."""


class Raw(TypedDict):
    stdout: NotRequired[StoredBytes]
    stderr: NotRequired[StoredBytes]


class Result(TypedDict):
    exitCode: int
    stdout: str
    stderr: str
    truncated: NotRequired[bool]
    """True when the middle of a stream's text was left out."""
    raw: NotRequired[Raw]
    """The streams that are long or not UTF-8. GET /v1/proposals/ID/output/STREAM has them."""
    notes: NotRequired[Sequence[str]]
    """What the sandbox refused or ended, or which limit ended the run."""


class Status(TypedDict):
    id: str
    verdict: Verdict
    risk: Risk
    effects: Sequence[Effect]
    reasons: Sequence[Reason]
    """The rules that gave the verdict."""
    next: str
    """What the agent can do next."""
    cost: NotRequired[float]
    """What counts toward limits: the higher of the declared cost and the rules'."""
    costRule: NotRequired[str]
    """The rule that worked the cost out. Without it, the cost is as declared."""
    reliesOn: NotRequired[Sequence[Literal["keep", "contain", "gate", "mask"]]]
    """The layers without which more would have been asked."""
    elevations: NotRequired[Sequence[str]]
    """The elevations without which it would have been stricter."""
    observed: NotRequired[Sequence[Observation]]
    """Verdicts that were recorded and not applied."""
    policy: NotRequired[str]
    """The hash of the policy that decided."""
    memory: NotRequired[Memory]
    """In the audit trail: what was remembered of the agent and bore on the verdict."""
    agent: str
    state: State
    execute: bool
    revised: NotRequired[Revised]
    """Its files, its place or what it would change moved after it was approved, so it was decided afresh."""
    approval: NotRequired[Approval]
    execution: NotRequired[Execution]
    result: NotRequired[Result]


class Impact(TypedDict):
    summary: str
    """Such as \"Deletes 200 files, 3 of them not in git\"."""
    created: int
    changed: int
    deleted: int
    renamed: int
    unrestorable: int
    """Lost files whose content git does not hold, or remote items that cannot come back."""
    buildOutput: int
    """Git-ignored files, which the other counts leave out."""
    undoable: bool


class MeasuredEffect(TypedDict):
    kind: Literal["filesystem.read", "filesystem.write", "filesystem.delete", "filesystem.permissions", "git.read", "git.write", "git.discard", "git.push", "git.rewrite", "shell.read", "shell.run", "shell.install", "shell.network", "shell.sudo", "shell.system", "shell.opaque", "api.read", "api.write", "api.admin", "infra.read", "infra.write", "infra.delete", "database.read", "database.write", "database.delete", "database.schema", "database.admin", "tool.read", "tool.write", "tool.delete", "tool.opaque", "secret.read", "secret.send", "guard.tamper"]
    target: str
    """An absolute path or glob, a branch, a URL, a resource, a program, or \"unknown\"."""
    scope: Literal["workspace", "temp", "host", "remote", "unknown"]
    network: bool
    risk: Risk
    why: str
    """A clause that an approver can read."""
    traits: NotRequired[Sequence[Literal["listing", "toolchain", "home", "build-output", "overwrite", "recursive", "dependencies", "production", "protected-branch", "commit", "merge", "shutdown", "loopback", "redirected", "diverted", "elsewhere", "gated", "guessed", "own", "page", "new-worktree", "linked", "sqlite", "sample", "git-hooks", "total", "unread"]] | None]
    part: NotRequired[str | None]
    """The part of the command that has this effect."""
    partIndex: NotRequired[int | None]
    """The part of a batch that has this effect, from 0."""
    program: NotRequired[str | None]
    """The program that has it. Every program that would run has an effect."""
    host: NotRequired[str | None]
    """The host that it contacts, where that is known."""
    place: NotRequired[Mapping[Literal["context", "cluster", "profile", "account", "project", "region", "environment", "namespace", "machine", "host", "database", "repository", "stack", "folder", "config"], str | None] | None]
    """Where a remote effect lands. A part may be \"unknown\"."""
    folder: NotRequired[str | None]
    """For a path outside the workspace: the folder that a yes is remembered for."""
    instructions: NotRequired[str | None]
    """A digest of the files and input that its program takes instructions from."""
    count: NotRequired[int | None]
    """How many files, rows or objects it covers, where that is known."""
    times: NotRequired[int | Literal["unknown"] | None]
    """How often its `part` may run, where that is more than once."""
    unrestorable: NotRequired[int | None]
    """How many of those files git cannot restore."""
    safer: NotRequired[str | None]
    """A safer way to the same end."""


ChangedItem = TypedDict("ChangedItem", {
    "path": str,
    "change": Literal["created", "changed", "deleted", "replaced", "renamed", "mode"],
    "type": Literal["file", "folder", "link", "special", "rows", "schema", "object", "resource", "ref"],
    "from": NotRequired[str | None],
    "modes": NotRequired[Sequence[str] | None],
    "target": NotRequired[str | None],
    "note": NotRequired[str | None],
    "unrestorable": NotRequired[bool | None],
    "diff": NotRequired[str | None],
    "noDiff": NotRequired[Literal["binary", "too large", "secret"] | None],
})


class ChangeList(TypedDict):
    files: Sequence[ChangedItem]
    omitted: int
    """How many more there are."""


class Measured(TypedDict):
    impact: Impact
    effects: Sequence[MeasuredEffect]
    list: NotRequired[ChangeList | None]


class Report(TypedDict):
    id: str
    exitCode: int
    output: NotRequired[str | None]
    error: NotRequired[str | None]
    measured: NotRequired[Measured | None]


ErrorCode: TypeAlias = Literal["invalid_json", "invalid_request", "too_deep", "unauthenticated", "forbidden", "not_found", "conflict", "ambiguous", "too_large", "busy", "internal", "unavailable"]


class ErrorDetail(TypedDict):
    code: ErrorCode
    message: str


class ErrorReply(TypedDict):
    error: ErrorDetail
