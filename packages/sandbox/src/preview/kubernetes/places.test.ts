import { expect, test } from "vitest";
import { onlyNamedNamespaces } from "./named-namespaces.ts";
import { effectsOf, effectsOn } from "./report.ts";

const write = (context, namespace) => ({
  ...{ kind: "infra.write", target: "web", scope: "remote", network: true, risk: "dangerous", why: "" },
  place: { context, cluster: `${context}.test:443`, namespace },
});
const made = (path) => ({ path, after: { kind: "Thing", metadata: {} } });
const ROLES = "/apis/rbac.authorization.k8s.io/v1/clusterroles";

test("a measured object lies in its own namespace, or in none, whatever the command names", () => {
  const changes = ["/api/v1/namespaces/billing/configmaps/a", `${ROLES}/a`].map(made);
  expect(effectsOf(changes, [write("prod", "web")]).map(({ place }) => place.namespace)).toEqual(["billing", "(none)"]);
});

test("it lies on the cluster that was written to, where a line names two", () => {
  const predicted = effectsOn("https://prod.test", [write("dev", "web"), write("prod", "web")]);
  expect(effectsOf([made(`${ROLES}/a`)], predicted)[0].place.context).toBe("prod");
});

test.each([
  ["web", "POST /api/v1/namespaces/web/configmaps", false],
  ["web", "POST /api/v1/namespaces/web/pods/a/exec", false],
  ["web", "GET /api/v1/namespaces/billing/configmaps", false],
  ["web", "POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews", false],
  ["web", "POST https://other.test/api/v1/orders", false],
  ["web", "POST /api/v1/namespaces/billing/configmaps", true],
  ["web", "DELETE /api/v1/namespaces/billing", true],
  ["web", `POST ${ROLES}`, true],
  ["web,(none)", `POST ${ROLES}`, false],
  ["*", "DELETE /api/v1/namespaces/billing/pods/a", false],
])("with no preview, a command in %s that sends %s is refused: %s", (namespace, request, isRefused) => {
  const [method, path] = request.split(" ");
  const url = new URL(path, "https://prod.test");
  expect(onlyNamedNamespaces([write("prod", namespace)]).takes(method, url)).toBe(isRefused);
});
