import { type ReactElement, useState } from "react";
import type { ChangedItem, Preview } from "#protocol";
import { lossLabel } from "#protocol/loss-label";
import { useRead } from "../api/queries.ts";
import { Badge, Loaded, numbered, Section } from "../ui/parts.tsx";
import { plural, Text } from "../ui/text.tsx";

const FIRST_ITEMS = 5;
const CHUNK_LINES = 200;
const LINE_KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };

/** What a rehearsal, a preview or a hook measured, the riskiest first. */
export function Changes({ id, agent, version }: { id: string; agent: string; version?: string }): ReactElement {
  const read = useRead<Preview>(`/v1/changes/${encodeURIComponent(id)}`, {
    query: { agent },
    version,
  });
  return (
    <Section title="Measured changes" aside={<span className="muted">{read.data?.impact.summary}</span>}>
      <Loaded read={read}>{(preview) => <Items preview={preview} />}</Loaded>
    </Section>
  );
}

function Items({ preview: { remote = [], files, omitted } }: { preview: Preview }): ReactElement {
  const [showsAll, setShowsAll] = useState(false);
  const [items, noun] = [[...remote, ...files], remote.length > 0 ? "more item" : "more file"];
  return (
    <div className="changes">
      {numbered(items.slice(0, showsAll ? undefined : FIRST_ITEMS)).map(([index, item]) => (
        <Item key={index} item={item} startsOpen={items.length <= 3} />
      ))}
      {!showsAll && items.length > FIRST_ITEMS ? (
        <button type="button" className="quiet" onClick={() => setShowsAll(true)}>
          Show {plural(items.length + omitted - FIRST_ITEMS, noun)}
        </button>
      ) : (
        omitted > 0 && <p className="muted">{plural(omitted, noun)} are counted above, and not listed.</p>
      )}
    </div>
  );
}

function Item({ item, startsOpen }: { item: ChangedItem; startsOpen: boolean }): ReactElement {
  const { path, change, type, from, modes, target, note, unrestorable, diff, noDiff } = item;
  const [isOpen, setOpen] = useState(startsOpen);
  const notes = [
    from && `was ${from}`,
    modes?.join(" → "),
    target && `links to ${target}`,
    note,
    noDiff && `no diff: ${noDiff}`,
  ];
  const heading = (
    <>
      <Badge>{change}</Badge>
      <code>
        <Text>{path}</Text>
      </code>
      {unrestorable && <strong className="unrestorable">{lossLabel(type)}</strong>}
      <span className="muted">
        <Text>{notes.filter(Boolean).join(", ")}</Text>
      </span>
    </>
  );
  if (!diff) return <div className="file">{heading}</div>;
  return (
    <details open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary className="file">{heading}</summary>
      {isOpen && <Diff diff={diff} />}
    </details>
  );
}

/** In chunks, which the browser lays out only as they come into view. Its own search still finds every line. */
function Diff({ diff }: { diff: string }): ReactElement {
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
