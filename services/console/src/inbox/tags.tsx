import type { ReactElement } from "react";
import type { ListedRequest, UndoOutlook } from "#protocol";
import { UNDO_OUTLOOKS } from "#protocol/undo-outlook";
import { Badge } from "../ui/parts.tsx";
import { Text } from "../ui/text.tsx";
import { placesOf } from "./consequence.ts";

export const isIrreversible = ({ undo }: { undo?: UndoOutlook }): boolean =>
  undo === undefined || undo === "never" || undo === "partly";

export function Gravity({ request: { production, risk } }: { request: ListedRequest }): ReactElement {
  return (
    <>
      {production && <Badge tone="alarm">production</Badge>}
      <Badge>{risk}</Badge>
    </>
  );
}

export function Outlook({ request }: { request: ListedRequest }): ReactElement {
  return (
    <span className={isIrreversible(request) ? "irreversible" : undefined}>
      {request.undo ? UNDO_OUTLOOKS[request.undo] : "may not be undoable"}
    </span>
  );
}

export function Places({ request }: { request: ListedRequest }): ReactElement {
  const places = placesOf(request).join("; ");
  return (
    <span className="place" title={places}>
      <Text>{places}</Text>
    </span>
  );
}
