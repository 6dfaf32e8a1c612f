import { type ReactElement, useState } from "react";
import type { Effect, Reason, Ruling } from "#protocol";
import { likenessOf, oneOfEachRule } from "#protocol/brief";
import { describeCost } from "#protocol/cost";
import { describeEffect } from "#protocol/place";
import { Badge, numbered } from "./parts.tsx";
import { sentence, Text } from "./text.tsx";

const SHOWN_OF_A_KIND = { dangerous: 4, warning: 2, safe: 2 };

/** A long run of like effects is folded, so that it cannot push a different one out of sight. */
function withoutRepeats(effects: Effect[]): Effect[] {
  const seen = new Map<string, number>();
  return effects.filter((effect) => {
    const count = (seen.get(likenessOf(effect)) ?? 0) + 1;
    seen.set(likenessOf(effect), count);
    return count <= SHOWN_OF_A_KIND[effect.risk];
  });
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
              Show {effects.length - shown.length} more like these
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
      {numbered(oneOfEachRule(reasons)).map(([index, { rule, message }]) => (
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

export function Cost({ ruling }: { ruling: Ruling }): ReactElement | undefined {
  const cost = describeCost(ruling);
  if (!cost) return undefined;
  return (
    <p>
      <strong>Cost</strong> <Text>{cost}</Text>
    </p>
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
          <Cost ruling={ruling} />
          <Reasons reasons={ruling.reasons} />
        </>
      )}
    </div>
  );
}
