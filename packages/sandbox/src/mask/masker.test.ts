import fc from "fast-check";
import { expect, test } from "vitest";
import { Masker } from "./masker.ts";

const KEY = "p@ss/W0rd+é(9) with-a-long-tail-0123456789";
const masker = () => new Masker([{ value: KEY, placeholder: "[K]" }]);
const base64 = (text) => Buffer.from(text).toString("base64");

test.each([
  ["plain", `a${KEY}b`, "a[K]b"],
  ["in a URL", `?k=${encodeURIComponent(KEY)}&x`, "?k=[K]&x"],
  ["in a form", new URLSearchParams({ k: KEY }).toString(), "k=[K]"],
  ["in base64", base64(KEY), /^\[K\]=*$/],
  ["in base64, after one byte", base64(`a${KEY}bc`), /^.{2}\[K\].{3,6}$/],
  ["in base64, after two", base64(`ab${KEY}c`), /^.{3}\[K\].{1,6}$/],
  ["in base64 that is wrapped", base64(KEY).replace(/.{20}/g, "$&\r\n"), /^\[K\]=*\s*$/],
  ["with a match in colour", KEY.replace("W0rd", "\x1b[01;31m\x1b[KW0rd\x1b[m\x1b[K"), "[K]"],
  ["cut short", `${KEY.slice(0, 30)}…`, "[K]…"],
  ["by its first third", `${KEY.slice(0, 15)}...`, "[K]..."],
  ["only begun", "p@ss/W", "p@ss/W"],
])("a secret %s", (_, text, shown) =>
  expect(masker().hide(text)).toEqual(typeof shown === "string" ? shown : expect.stringMatching(shown)),
);

test("however the output is cut into chunks, the same is shown", () => {
  const piece = fc.constantFrom(KEY, base64(KEY), "p", "p@ss/", "\n", "text", "ÿ");
  const property = fc.property(
    fc.array(piece),
    fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 }),
    (pieces, sizes) => {
      const [bytes, streaming, shown] = [Buffer.from(pieces.join("")), masker(), []];
      for (let [at, turn] = [0, 0]; at < bytes.length; turn++) {
        const size = sizes[turn % sizes.length];
        shown.push(streaming.push(bytes.subarray(at, at + size)));
        at += size;
      }
      expect(Buffer.concat([...shown, streaming.end()]).toString()).toBe(masker().hide(pieces.join("")));
    },
  );
  fc.assert(property, { seed: 1 });
});

test("a prompt that ends as a secret begins is shown after a pause, and the rest is still hidden", () => {
  const streaming = masker();
  const shown = [
    streaming.push(Buffer.from("Type p")),
    streaming.pause(),
    streaming.push(Buffer.from(`${KEY.slice(1)}!`)),
  ];
  expect(shown.map(String)).toEqual(["Type ", "p", "[K]!"]);
});
