import type { ReactElement } from "react";
import { numbered } from "./parts.tsx";
import { Text } from "./text.tsx";

const CHUNK_LINES = 200;
const LINE_KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };

/** In chunks, which the browser lays out only as they come into view. Its own search still finds every line. */
export function Diff({ diff }: { diff: string }): ReactElement {
  const lines = diff.replace(/\n$/, "").split("\n");
  const chunks = Array.from({ length: Math.ceil(lines.length / CHUNK_LINES) }, (_, index) =>
    lines.slice(index * CHUNK_LINES, (index + 1) * CHUNK_LINES),
  );
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it.
    <div className="diff" tabIndex={0}>
      {numbered(chunks).map(([position, chunk]) => (
        <div key={position} className={position > 0 ? "chunk" : undefined}>
          {numbered(chunk).map(([index, line]) => (
            <div key={index} className={LINE_KINDS[line.charAt(0)]}>
              <Text>{line}</Text>
            </div>
          ))}
        </div>
      ))}
    </div>
  );
}
