import { type ReactElement, useState } from "react";
import type { ChangedFile, ChangeList, Impact } from "#protocol";
import { useRead } from "../api/queries.ts";
import { Badge, Loaded, numbered, Section } from "../ui/parts.tsx";
import { plural, Text } from "../ui/text.tsx";

const FIRST_FILES = 5;
const CHUNK_LINES = 200;
const LINE_KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };

/** What a rehearsal or a hook measured, the riskiest files first. */
export function Changes({ id, agent, version }: { id: string; agent: string; version?: string }): ReactElement {
  const [showsAll, setShowsAll] = useState(false);
  const read = useRead<ChangeList & { impact: Impact }>(`/v1/changes/${encodeURIComponent(id)}`, {
    query: { agent },
    version,
  });
  return (
    <Section title="Measured changes" aside={<span className="muted">{read.data?.impact.summary}</span>}>
      <Loaded read={read}>
        {({ files, omitted }) => (
          <div className="changes">
            {files.slice(0, showsAll ? undefined : FIRST_FILES).map((file) => (
              <FileChange key={`${file.change} ${file.path}`} file={file} startsOpen={files.length <= 3} />
            ))}
            {!showsAll && files.length > FIRST_FILES ? (
              <button type="button" className="quiet" onClick={() => setShowsAll(true)}>
                Show {plural(files.length + omitted - FIRST_FILES, "more file")}
              </button>
            ) : (
              omitted > 0 && <p className="muted">{plural(omitted, "more file")} are counted above, and not listed.</p>
            )}
          </div>
        )}
      </Loaded>
    </Section>
  );
}

function FileChange({ file, startsOpen }: { file: ChangedFile; startsOpen: boolean }): ReactElement {
  const { path, change, from, modes, target, unrestorable, diff, noDiff } = file;
  const [isOpen, setOpen] = useState(startsOpen);
  const notes = [
    from && `was ${from}`,
    modes?.join(" → "),
    target && `links to ${target}`,
    noDiff && `no diff: ${noDiff}`,
  ];
  const heading = (
    <>
      <Badge>{change}</Badge>
      <code>
        <Text>{path}</Text>
      </code>
      {unrestorable && <strong className="unrestorable">not in git</strong>}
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
