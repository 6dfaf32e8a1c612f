import { type ReactElement, useState } from "react";
import type { ChangedItem, Preview } from "#protocol";
import { HoldpointError } from "#protocol/errors";
import { lossLabel } from "#protocol/loss-label";
import { useRead } from "../api/queries.ts";
import { Diff } from "../ui/diff.tsx";
import { Badge, Loaded, numbered, Section } from "../ui/parts.tsx";
import { plural, Text } from "../ui/text.tsx";

const FIRST_ITEMS = 5;

/** What a rehearsal, a preview or a hook measured, the riskiest first. */
export function Changes({
  id,
  agent,
  version,
  impact,
}: {
  id: string;
  agent: string;
  version?: string;
  impact?: string;
}): ReactElement {
  const read = useRead<Preview>(`/v1/changes/${encodeURIComponent(id)}`, {
    query: { agent },
    version,
  });
  // What was measured to change nothing has no list.
  if (read.error instanceof HoldpointError && read.error.code === "not_found")
    return (
      <p className="muted">
        Measured: <Text>{impact ?? "no change"}</Text>.
      </p>
    );
  return (
    <Section
      title="Measured changes"
      aside={
        <span className="muted">
          <Text>{impact ?? read.data?.impact.summary ?? ""}</Text>
        </span>
      }
    >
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
