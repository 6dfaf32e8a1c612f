import type { ReactElement } from "react";
import type { Effect, Reason, Ruling } from "#protocol";
import { Badge, numbered } from "./parts.tsx";
import { sentence, Text } from "./text.tsx";

export function Effects({ effects }: { effects: Effect[] }): ReactElement {
  return (
    <ul className="rows effects">
      {numbered(effects).map(([index, { risk, kind, why, safer }]) => (
        <li key={index}>
          <Badge>{risk}</Badge>
          <code className="muted">{kind}</code>
          <span>
            <Text>{sentence(why)}</Text>
            {safer && (
              <small>
                Safer: <Text>{safer}</Text>
              </small>
            )}
          </span>
        </li>
      ))}
    </ul>
  );
}

export function Reasons({ reasons }: { reasons: Reason[] }): ReactElement {
  return (
    <ul className="rows">
      {numbered(reasons).map(([index, { rule, message }]) => (
        <li key={index}>
          <code className="muted">{rule}</code>
          <span>
            <Text>{message}</Text>
          </span>
        </li>
      ))}
    </ul>
  );
}

/** How an action that is being typed would be decided. */
export function RulingPreview({ ruling, isCurrent }: { ruling?: Ruling; isCurrent: boolean }): ReactElement {
  return (
    <div className="preview" role="status" aria-busy={!isCurrent}>
      {ruling && (
        <>
          <p>
            Verdict <Badge>{ruling.verdict}</Badge>
          </p>
          <Effects effects={ruling.effects} />
          <Reasons reasons={ruling.reasons} />
        </>
      )}
    </div>
  );
}
