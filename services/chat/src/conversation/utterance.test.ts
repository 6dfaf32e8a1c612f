import { expect, test } from "vitest";
import { readUtterance } from "./utterance.ts";

const PROGRAMS = ["kubectl", "git", "ls", "make", "find", "kill", "grep", "which", "echo"];
const read = (text: string) => readUtterance(text, (name) => PROGRAMS.includes(name));

test.each([
  ["kubectl get pods", "kubectl get pods"],
  ["  ls\n", "ls"],
  ["which node", "which node"],
  ["ls file-?", "ls file-?"],
  ['git commit -m "fix the build"', 'git commit -m "fix the build"'],
  ["grep “the end” —count log", 'grep "the end" --count log'],
  ["./deploy.sh", "./deploy.sh"],
  ["/bin/ls -l", "/bin/ls -l"],
  ["run git status", "git status"],
  ["/run anything the shell takes", "anything the shell takes"],
  ["$ mytool --flag", "mytool --flag"],
  ["`mytool`", "mytool"],
  ["```sh\nmytool\nls\n```", "mytool\nls"],
])("%j is a command", (text, command) => {
  expect(read(text)).toEqual({ verb: "propose", wish: { kind: "shell", command } });
});

test.each([
  "make the tests pass",
  "find out why checkout is slow",
  "kill that stuck job",
  "which pods are failing",
  "git broken again?",
  "run the tests",
  "check the logs",
  "stop the web server",
  "status of the rollout",
  "help me with a deploy",
  "restart api",
  "Zeig mir die Pods",
])("%j is a request in words", (text) => {
  expect(read(text)).toEqual({ verb: "propose", wish: { kind: "intent", text } });
});

test.each([
  "check git push",
  "/check git push",
  "Would this be allowed? git push",
  "would this be allowed: `git push`",
  "would git push be allowed?",
  "Is git push allowed",
])("%j only asks", (text) => {
  expect(read(text)).toEqual({ verb: "check", wish: { kind: "shell", command: "git push" } });
});

test.each([
  ["Pending?", { verb: "pending" }],
  ["/pending", { verb: "pending" }],
  ["Status", { verb: "status" }],
  ["status req-1", { verb: "status", id: "req-1" }],
  ["/stop coder", { verb: "stop", agent: "coder" }],
  ["/ask ls", { verb: "propose", wish: { kind: "intent", text: "ls" } }],
  ["/stop", { verb: "help" }],
  ["/start", { verb: "help" }],
  ["/approve req-1", { verb: "help" }],
  ["/", { verb: "help" }],
  ["", { verb: "help" }],
  ["would this be allowed?", { verb: "help" }],
])("%j", (text, utterance) => {
  expect(read(text)).toEqual(utterance);
});
