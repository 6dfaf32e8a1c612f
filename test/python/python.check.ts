import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { findOnPath } from "#client/search-path";
import { PYTHON_TYPES_PATH, pythonTypes } from "../../scripts/build/python-types.ts";
import { lacks } from "../deploy/tools.ts";
import { startIssuer } from "../support/issuer.ts";
import { launch, type Options } from "../support/processes.ts";
import { PATIENTLY, Stack } from "../support/stack.ts";
import { type Environment, environment } from "./environments.ts";

const PACKAGE = resolve("packages/python");
const SOURCE = join(PACKAGE, "src/holdpoint_client");
const TESTS = resolve("test/python");
const SETTINGS = join(PACKAGE, "pyproject.toml");

const POLICY = `
rules:
  - id: large-refunds
    when: action.kind == "tool" && action.name == "refund" && action.arguments.amount > 100
    verdict: block
    message: Refunds over 100 are for people.
  - id: forced-refunds
    when: action.kind == "tool" && action.name == "refund" && has(action.arguments.force) && action.arguments.force == true
    verdict: block
    message: Forced refunds are for people.
  - id: refunds
    match: { kind: [tool.write, tool.opaque] }
    when: action.name == "refund"
    verdict: allow
`;

test("the types are those of the published schemas: `npm run build:python-types` renews them", () => {
  expect(readFileSync(PYTHON_TYPES_PATH, "utf8")).toBe(pythonTypes());
});

describe.skipIf(lacks("micromamba"))("the Python client", () => {
  let scratch: string;
  let stack: Stack;
  let issuer: Awaited<ReturnType<typeof startIssuer>>;
  let wheel: string;

  const QUIET = { PYTHONDONTWRITEBYTECODE: "", PYTHONNOUSERSITE: "1", PYTHONPATH: "", LANGSMITH_TRACING: "false" };
  const tool = (name: string, from: Environment = "bare") => join(environment(from), "bin", name);

  async function run(command: string[], { env, cwd = scratch }: Options = {}) {
    const { code, stdout, stderr } = await launch(command, { cwd, env: { ...QUIET, ...env } }).finished;
    expect(code, `${command.join(" ")}\n${stdout}${stderr}`).toBe(0);
    return stdout;
  }

  /** pip has no index here, so it builds with the environment's own hatchling, and finds httpx there too. */
  const OFFLINE = ["--quiet", "--no-index", "--no-build-isolation"];

  /** The Python of a new virtual environment, into which pip has installed the client. */
  async function installed(base: Environment, requirement = wheel) {
    const folder = mkdtempSync(join(scratch, "venv-"));
    await run([tool("python", base), "-m", "venv", "--without-pip", "--system-site-packages", folder]);
    const python = join(folder, "bin/python");
    await run([tool("pip"), "--isolated", "--python", python, "install", ...OFFLINE, requirement]);
    return python;
  }

  const onStack = (env = {}) => ({ cwd: stack.workspace, env: { ...QUIET, ...stack.env, ...env } });
  const pytest = (python: string, files: string[], env = {}) =>
    run(
      [python, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", ...files.map((file) => join(TESTS, file))],
      onStack({ TEST_GATEWAY: stack.urls.httpUrl, ...env }),
    );

  let python: string;
  beforeAll(async () => {
    if (!findOnPath("micromamba")) throw new Error("These tests need micromamba. Install it.");
    scratch = mkdtempSync(join(tmpdir(), "holdpoint-python-"));
    await run([tool("pip"), "--isolated", "wheel", ...OFFLINE, "--no-deps", "--wheel-dir", "wheels", PACKAGE]);
    wheel = join(scratch, "wheels", readdirSync(join(scratch, "wheels"))[0]);
    python = await installed("bare");
    issuer = await startIssuer({ sub: "job", run_id: "7" });
    const agents = [{ claims: { sub: "job" }, name: "ci-{run_id}" }];
    const policy = `${POLICY}issuers: ${JSON.stringify({ ci: { url: issuer.url, ttl: "3s", agents } })}`;
    stack = await Stack.start({ policy, files: { "README.md": "hello\n" } });
  });
  afterAll(async () => {
    issuer?.stop();
    await stack?.dispose();
    if (scratch) rmSync(scratch, { recursive: true, force: true });
  });

  test("ruff passes it", async () => {
    const paths = ["--no-cache", "--config", SETTINGS, PACKAGE, TESTS, resolve("examples")];
    await run([tool("ruff"), "check", ...paths]);
    await run([tool("ruff"), "format", "--check", ...paths]);
  });

  test.each([
    ["langgraph", ["--exclude", "openai_agents", SOURCE]],
    ["openai_agents", [join(SOURCE, "openai_agents.py")]],
  ] as const)("mypy --strict passes it, with the types of %s", async (base, paths) => {
    const against = ["--python-executable", tool("python", base), "--cache-dir", join(environment(base), "mypy-cache")];
    await run([tool("mypy"), "--strict", "--config-file", SETTINGS, ...against, ...paths]);
  });

  test("its wheel has the version of Holdpoint, its types, and no need of a framework", async () => {
    const { version } = JSON.parse(readFileSync("package.json", "utf8"));
    expect(wheel).toContain(`holdpoint_client-${version}-py3-none-any.whl`);
    expect(await run([python, "-m", "zipfile", "--list", wheel])).toContain("holdpoint_client/py.typed");
    const found =
      "import holdpoint_client as c, importlib.util as u; print(u.find_spec('langgraph'), u.find_spec('agents'), c.__file__)";
    expect(await run([python, "-c", found])).toMatch(`None None ${scratch}/venv-`);
  });

  test("works against `up`, with a token or an OIDC identity", async () => {
    writeFileSync(join(scratch, "wrong"), await issuer.sign({ sub: "job", run_id: "7", aud: "other" }));
    const env = { ...issuer.jobEnv, TEST_WRONG_AUDIENCE: join(scratch, "wrong") };
    await pytest(python, ["test_client.py", "test_exchange.py"], env);
  });

  test("fails closed, and renews its identity, against stand-ins", () =>
    pytest(python, ["test_faults.py", "test_guard.py", "test_identity.py", "test_stops.py"]));

  test.each(["langgraph", "openai_agents"] as const)("guards the tools of %s", async (base) => {
    await pytest(await installed(base), [`test_${base}.py`]);
  });

  test("installs from a git URL", async () => {
    const repository = join(scratch, "repository");
    cpSync(PACKAGE, join(repository, "packages/python"), { recursive: true });
    const git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.com"];
    for (const args of [["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "The package"]])
      await run([...git, ...args]);
    const fromGit = await installed("bare", `holdpoint-client @ git+file://${repository}#subdirectory=packages/python`);
    const agent = "from holdpoint_client import Holdpoint; print(Holdpoint().run('cat README.md')['result']['stdout'])";
    expect(await run([fromGit, "-c", agent], onStack())).toBe("hello\n\n");
  });

  test("examples/agent.py takes what `POST /v1/agents` returns", async () => {
    const { body } = await stack.http(stack.token("operator"), "POST", "/v1/agents", { name: "scripter" });
    writeFileSync(join(scratch, "scripter.json"), JSON.stringify(body));
    const command = [python, resolve("examples/agent.py"), join(scratch, "scripter.json"), "cat README.md"];
    expect(await run(command, onStack())).toContain("succeeded\nhello");
  });

  test("waits and retries through a restart, and acts once", async () => {
    const pending = async () => (await stack.http(stack.token("approver"), "GET", "/v1/requests")).body;
    const agent = launch([python, join(TESTS, "through_restart.py")], onStack());
    try {
      const ours = async () => (await pending()).filter(({ id }) => id.startsWith("before-"));
      await expect.poll(ours, PATIENTLY).toHaveLength(2);
      await stack.kill();
      writeFileSync(stack.path("is-down"), "");
      await agent.printed(/proposing during the outage/);
      expect(existsSync(stack.path("during.txt"))).toBe(false);
      await stack.up();
      for (const { id } of await ours()) await stack.cli("approve", id);
      const { code, stdout, stderr } = await agent.finished;
      expect([code, stdout], stderr).toEqual([0, "proposing during the outage\nsucceeded succeeded succeeded\n"]);
      expect(["executed", "guarded", "during"].map((name) => stack.read(`${name}.txt`))).toEqual(
        Array(3).fill("once\n"),
      );
    } finally {
      await agent.stop();
    }
  });
});
