// What became of the viewer's own answers.
import type { ReactElement } from "react";
import { Link } from "wouter";
import { type Answer, dismiss, useAnswers } from "../api/answers.ts";
import { keyOf } from "../api/requests.ts";
import { requestLink } from "../ui/links.ts";
import { Badge } from "../ui/parts.tsx";
import { plural, Text } from "../ui/text.tsx";

const MOST_NOTICES = 3;
const NOUNS = { approve: "approval", reject: "rejection", modify: "edit" };
const RESULTS = {
  sending: { words: "is being sent", short: "sending", tone: "" },
  counted: { words: "was counted", short: "counted", tone: "good" },
  lapsed: { words: "was counted, and has lapsed since", short: "lapsed", tone: "warn" },
  stored: { words: "is stored, and waits to be counted", short: "stored, waiting", tone: "warn" },
  refused: { words: "was refused", short: "refused", tone: "bad" },
  unsent: { words: "was not sent", short: "not sent", tone: "bad" },
};

export function ResultBadge({ answer: { result } }: { answer: Answer }): ReactElement {
  return <Badge tone={RESULTS[result].tone}>{RESULTS[result].short}</Badge>;
}

export function ResultLine({ answer: { choice, result, why } }: { answer: Answer }): ReactElement {
  return (
    <p className={`notice result ${RESULTS[result].tone}`} role="status">
      <Text>{`Your ${NOUNS[choice]} ${RESULTS[result].words}. ${why ?? ""}`.trim()}</Text>
    </p>
  );
}

/** An answer that did not take effect is shown on every page, until its notice is closed. */
export function ResultBanners(): ReactElement {
  const answers = Object.values(useAnswers((all) => all)).filter(({ isDismissed }) => !isDismissed);
  const failed = answers.filter(({ result }) => result === "refused" || result === "unsent");
  const stored = answers.filter(({ result }) => result === "stored");
  return (
    <>
      {failed.slice(-MOST_NOTICES).map((answer) => (
        <div key={keyOf(answer)} className="banner bad">
          <span>
            <strong>
              Your {NOUNS[answer.choice]} {RESULTS[answer.result].words}:
            </strong>{" "}
            <Link href={requestLink(answer.agent, answer.id)}>
              <Text>{answer.summary.slice(0, 80)}</Text>
            </Link>
            . <Text>{answer.why ?? ""}</Text>
          </span>
          <button type="button" onClick={() => dismiss([answer])}>
            Dismiss
          </button>
        </div>
      ))}
      {failed.length > MOST_NOTICES && (
        <div className="banner bad">
          <span>{plural(failed.length - MOST_NOTICES, "more answer")} did not take effect.</span>
          <button type="button" onClick={() => dismiss(failed)}>
            Dismiss all
          </button>
        </div>
      )}
      {stored.length > 0 && (
        <div className="banner warn">
          {plural(stored.length, "answer")} of yours {stored.length === 1 ? "is" : "are"} stored and not yet counted.
          Holdpoint counts stored answers as soon as it can, and before a request expires.
        </div>
      )}
    </>
  );
}
