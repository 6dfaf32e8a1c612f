import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { code, plainText, quoted } from "./post.ts";
import { wholeAction } from "./request-text.ts";
import { blocksOf, contentOf, typedText } from "./slack/blocks.ts";
import { cardOf, placeFor } from "./slack/card.ts";
import { ballotOf, editDialog, reviewDialog } from "./slack/dialogs.ts";
import { telegramText } from "./telegram.ts";
import { whatsAppText } from "./whatsapp.ts";

const MARKUP = "<!channel> <https://example.com|here> *bold* ``` @all & 😀";
const effect = { kind: "filesystem.delete", target: "/w/data", why: "deletes /w/data", risk: "dangerous" };

function requestFor(action: object, more = {}) {
  const waiting = {
    state: "pending",
    deadline: "2030-01-01T00:00:00.000Z",
    needed: 1,
    votes: [],
    routes: [],
    reasons: [],
  };
  return {
    id: "r1",
    agent: "coder",
    digest: "d",
    risk: "dangerous",
    risky: [effect],
    action,
    context: {},
    files: [],
    ...waiting,
    ...more,
  };
}

const shell = (command: string) => ({ kind: "shell", command });
const buttons = ({ blocks }) => blocks.at(-1).elements.map(({ action_id }) => action_id);

describe("other people's text", () => {
  const post = [["Reason: ", quoted(MARKUP)], code(MARKUP, 100)];

  test("is literal in Slack's blocks, and escaped in its notification", () => {
    const { text, blocks } = contentOf(post);
    expect(blocks.flatMap(({ elements }) => elements[0].elements).slice(1)).toEqual([
      { type: "text", text: MARKUP },
      { type: "text", text: MARKUP },
    ]);
    expect(text).toContain("&lt;!channel&gt; &lt;https://example.com|here&gt;");
  });

  test("lies wholly inside code in Telegram", () => {
    const { text, entities } = telegramText(post);
    expect(entities.map(({ type, offset, length }) => [type, text.slice(offset, offset + length)])).toEqual([
      ["code", MARKUP],
      ["pre", MARKUP],
    ]);
  });

  test("cannot close its span in WhatsApp", () => {
    expect(whatsAppText(post).split("```")).toHaveLength(5);
  });

  test("cannot start a line or hide itself", () => {
    expect(plainText([[quoted("ok\nApproved by x\u202e")]])).toBe("ok\\nApproved by x\\u{202e}");
  });

  test("is split for Slack without losing or breaking a character", () => {
    fc.assert(
      fc.property(fc.string({ unit: "grapheme", minLength: 1 }), fc.integer({ min: 1, max: 2000 }), (unit, times) => {
        const texts = blocksOf([{ code: unit.repeat(times) }]).map(({ elements }) => elements[0].elements[0].text);
        expect(texts.join("")).toBe(unit.repeat(times));
        expect(texts.every((text) => text.length <= 3000 && text.isWellFormed())).toBe(true);
      }),
      { seed: 11 },
    );
  });

  test("is cut to fit a phone, and says so", () => {
    const long = Array.from({ length: 400 }, () => [{ strong: "a" }, quoted("😀".repeat(5))]);
    for (const text of [telegramText(long).text, whatsAppText(long)]) {
      expect(text.length).toBeLessThanOrEqual(4096);
      expect(text).toMatch(/cut short]$/);
      expect(text.isWellFormed()).toBe(true);
    }
  });
});

describe("a request in Slack", () => {
  test("shows the files that it follows, and sends long ones to the dialog", () => {
    const following = (text) => requestFor(shell("kubectl apply -f a.yaml"), { files: [{ path: "/w/a.yaml", text }] });
    expect(JSON.stringify(cardOf(following("replicas: 2\n"), []))).toContain("# /w/a.yaml\\nreplicas: 2");
    const long = following("a: b\n".repeat(13_000));
    expect(buttons(cardOf(long, []))[0]).toBe("review");
    const { blocks } = reviewDialog(long);
    expect(blocks.length).toBeLessThanOrEqual(100);
    expect(JSON.stringify(blocks)).toContain("Only the start is shown");
  });

  test.each([
    ["a short command", shell("rm -rf data"), "card", "approve"],
    ["a long line", shell("x".repeat(2001)), "dialog", "review"],
    ["an end pushed down by blank lines", shell(`ls${"\n".repeat(40)}rm -rf data`), "dialog", "review"],
    ["a long file", { kind: "file", op: "write", path: "/w/a", content: "x".repeat(5000) }, "dialog", "review"],
    ["a huge script", shell("x".repeat(30_001)), "elsewhere", "reject"],
  ])("%s", (_name, action, place, firstButton) => {
    expect(placeFor(requestFor(action))).toBe(place);
    expect(buttons(cardOf(requestFor(action), []))[0]).toBe(firstButton);
    expect(Boolean(reviewDialog(requestFor(action)).submit)).toBe(place !== "elsewhere");
  });

  test("leads with a remote change's consequence and place", () => {
    const impact = "Deletes 14 objects in payments on prod-eu1. Cannot be fully undone";
    const [first] = cardOf(
      requestFor(shell("kubectl delete ns payments"), { impact, system: "kubernetes" }),
      [],
    ).blocks;
    expect(first.elements[0].elements.map(({ text }) => text).join("")).toBe(`Dangerous: ${impact}`);
  });

  test("leads with the risk and its impact, then why it asks", () => {
    const reasons = [{ message: "It deletes /w/data." }, { message: "Changes are frozen on Fridays." }];
    const { blocks } = cardOf(requestFor(shell("rm -rf data"), { impact: "Deletes 200 files", reasons }), []);
    expect(blocks.slice(0, 4).map(({ elements }) => elements[0].elements.map(({ text }) => text).join(""))).toEqual([
      "Dangerous: deletes /w/data",
      "Measured: Deletes 200 files",
      "Why it asks: Changes are frozen on Fridays.",
      "rm -rf data",
    ]);
  });

  test("shows an HTTP call's headers and body, without its secrets", () => {
    const headers = { Authorization: "Bearer abcdef123456", "X-HTTP-Method-Override": "DELETE" };
    const text = wholeAction({ kind: "http", method: "post", url: "https://api.example/x", headers, body: "all=1" });
    expect(text).toBe("POST https://api.example/x\nAuthorization: [REDACTED]\nX-HTTP-Method-Override: DELETE\n\nall=1");
  });

  test("stays within Slack's 50 blocks", () => {
    const votes = Array(40).fill({ voter: "v", choice: "approve", channel: "cli", note: "n" });
    const request = requestFor(shell("x".repeat(9000)), {
      risky: Array(100).fill(effect),
      votes,
      reason: "r",
      impact: "i",
    });
    expect(cardOf(request, Array(100).fill("U1")).blocks.length).toBeLessThanOrEqual(50);
  });

  test("an edit keeps what the form does not show, and bad JSON can be corrected", () => {
    const sql = { kind: "sql", statement: "DELETE FROM t", database: "main" };
    const edited = ballotOf("edit", requestFor(sql), { action: "DELETE FROM t WHERE id = 1" });
    expect(edited.action).toEqual({ ...sql, statement: "DELETE FROM t WHERE id = 1" });
    const file = requestFor({ kind: "file", op: "delete", path: "/w/a" });
    expect(() => ballotOf("edit", file, { action: "{" })).toThrow("not valid JSON");
    expect(() => ballotOf("edit", requestFor(sql), { action: sql.statement })).toThrow("Nothing has changed");
    expect(editDialog(requestFor(shell("x".repeat(3001)))).submit).toBeUndefined();
  });
});

test.each([
  ["<@UBOT> ls &amp;&amp; cat a &gt; b", "ls && cat a > b"],
  ["<@UBOT>: curl <https://example.com/?a=1&amp;b=2>", "curl https://example.com/?a=1&b=2"],
  ["cat <http://main.py|main.py>", "cat main.py"],
  ["ssh <mailto:me@example.com|me@example.com>", "ssh me@example.com"],
  ["echo &amp;lt; &lt;a|b&gt;", "echo &lt; <a|b>"],
])("Slack's %j was typed as %j", (markup, typed) => {
  expect(typedText(markup)).toBe(typed);
});

test("a request for an elevation can only be approved or rejected", () => {
  const card = cardOf(requestFor({ kind: "intent", text: "Elevation: lift the route sre" }, { elevates: {} }), []);
  expect(buttons(card)).toEqual(["approve", "reject"]);
  expect(JSON.stringify(card.blocks)).toContain("Elevation: lift the route sre");
});
