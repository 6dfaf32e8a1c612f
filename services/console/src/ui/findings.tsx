import { type ReactElement, useState } from "react";
import type { Effect, Reason, Ruling } from "#protocol";
import { describeEffect } from "#protocol/place";
import { Badge, numbered } from "./parts.tsx";
import { sentence, Text } from "./text.tsx";

const SHOWN_OF_A_KIND = 2;

/** A long run of like effects is folded, so that it cannot push a different one out of sight. Dangerous ones never are. */
function withoutRepeats(effects: Effect[]): Effect[] {
  const isLike = (one: Effect, other: Effect): boolean => one.kind === other.kind && one.risk === other.risk;
  return effects.filter(
    (effect, index) =>
      effect.risk === "dangerous" ||
      effects.slice(0, index).filter((other) => isLike(effect, other)).length < SHOWN_OF_A_KIND,
  );
}

export function Effects({ effects }: { effects: Effect[] }): ReactElement {
  const [showsAll, setShowsAll] = useState(false);
  const shown = showsAll ? effects : withoutRepeats(effects);
  return (
    <ul className="rows effects">
      {numbered(shown).map(([index, { risk, kind, safer, ...effect }]) => (
        <li key={index}>
          <Badge>{risk}</Badge>
          <code className="muted">{kind}</code>
          <span>
            <Text>{sentence(describeEffect(effect))}</Text>
            {safer && (
              <small>
                Safer: <Text>{safer}</Text>
              </small>
            )}
          </span>
        </li>
      ))}
      {shown.length < effects.length && (
        <li>
          <span>
            <button type="button" className="quiet" onClick={() => setShowsAll(true)}>
              Show more like these
            </button>
          </span>
        </li>
      )}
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
