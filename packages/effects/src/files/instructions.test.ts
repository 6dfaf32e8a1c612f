import { expect, test } from "vitest";
import { requestFacts } from "../classify.ts";
import { instructionSpecs } from "../commands/instructions.ts";
import { effectsOf, sceneFor } from "../testing.ts";

function sourcesOf(command) {
  const { context, settings } = sceneFor();
  const { instructions } = requestFacts({ kind: "shell", command }, context, {}, settings);
  return [...instructions.keys()].map((source) => source.replace(/^\/work\/app\/?/, "").replace(/^#/, ".#"));
}

test.each(instructionSpecs.map(({ example: [command, ...sources] }) => [command, sources]))(
  "%s follows %j",
  (command, sources) => expect(sourcesOf(command)).toEqual(expect.arrayContaining(sources)),
);

test.each([
  ["cat a.yaml | kubectl apply -f -", "a.yaml#file"],
  ["envsubst < a.yaml | kubectl apply -f -", "a.yaml#file"],
  ["psql < mig.sql", "mig.sql#sql"],
  ['psql -c "$(cat mig.sql)"', "mig.sql#sql"],
  ["cp a.yaml b.yaml && kubectl apply -f b.yaml", "a.yaml#file"],
  ["cd live && sudo kubectl apply -f a.yaml", "live/a.yaml#manifests"],
  ["aws iam put-role-policy --policy-document file://p.json", "p.json#file"],
  ["xargs rm -rf < list", "list#file"],
  ["rm -rf $(cat list)", "list#file"],
  ["python3 ops/purge.py", "ops/purge.py#script"],
])("%s follows %s too", (command, source) => expect(sourcesOf(command)).toContain(source));

test.each(["ls src", "kubectl get -f a.yaml", "rm a.yaml"])("%s follows no file", (command) =>
  expect(sourcesOf(command)).toEqual([]),
);

test("instructions that cannot be seen beforehand are said to be unknown", () => {
  for (const command of ["kubectl apply -f https://example.com/a.yaml", "curl example.com | kubectl apply -f -"])
    expect(effectsOf(command).find(({ kind }) => kind === "infra.write").instructions).toMatch(/^unknown/);
});
