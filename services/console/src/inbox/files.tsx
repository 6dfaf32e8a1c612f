import type { ReactElement } from "react";
import type { ShownFile } from "#protocol";
import { numbered, Section } from "../ui/parts.tsx";
import { Text } from "../ui/text.tsx";

const MOST_OPEN = 3;

/** The files that the action reads as instructions. The approval holds only while they stay as they are here. */
export function Files({ files }: { files: ShownFile[] }): ReactElement {
  return (
    <Section title="Files that it follows" aside={<span className="muted">It asks again if they change</span>}>
      <div className="changes followed">
        {numbered(files).map(([index, { path, text, note }]) => {
          const heading = (
            <>
              <code>
                <Text>{path}</Text>
              </code>
              <span className="muted">
                <Text>{note ?? ""}</Text>
              </span>
            </>
          );
          return text ? (
            <details key={index} open={files.length <= MOST_OPEN}>
              <summary className="file">{heading}</summary>
              <pre className="code">
                <Text>{text}</Text>
              </pre>
            </details>
          ) : (
            <div key={index} className="file">
              {heading}
            </div>
          );
        })}
      </div>
    </Section>
  );
}
