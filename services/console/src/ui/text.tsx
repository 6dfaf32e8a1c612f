import type { ReactElement } from "react";
import { HIDDEN_CHARACTER } from "#protocol/text";

/** Text from an agent. Characters that would hide or reorder it are shown by their code. */
export function Text({ children }: { children: string }): ReactElement {
  const pieces = children.split(HIDDEN_CHARACTER).map((piece, index) => ({ piece, index }));
  return (
    <>
      {pieces.map(({ piece, index }) =>
        index % 2 === 0 ? (
          piece
        ) : (
          <span key={index} className="hidden-character" title="An invisible or direction-changing character">
            U+{piece.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}
          </span>
        ),
      )}
    </>
  );
}

export function sentence(clause: string): string {
  return clause.charAt(0).toUpperCase() + clause.slice(1);
}

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
