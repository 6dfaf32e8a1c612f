import { type ReactElement, useEffect, useState } from "react";
import type { Ballot, EditPreview, GrantBounds, GrantTerms, RequestDetail } from "#protocol";
import { GrantTermsView } from "../agents/grants.tsx";
import { api } from "../api/http.ts";
import { requestPath } from "../api/live.ts";
import { useChange, usePreview } from "../api/queries.ts";
import { useHasRole } from "../api/viewer.ts";
import { actionFrom, textOf } from "../ui/action-text.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Effects, RulingPreview } from "../ui/findings.tsx";
import { Badge, Choice, Field, Problem } from "../ui/parts.tsx";
import { useShortcuts } from "../ui/shortcuts.ts";
import { Text } from "../ui/text.tsx";

/** A click or key that comes sooner than this after a request appears was meant for something else. */
const ARMING_MS = 600;

interface AnswerProps {
  request: RequestDetail;
  obstacle?: string;
  onClose: () => void;
}

/** Carries the digest of what is on the screen, so that nothing else can be approved by it. */
function vote({ id, agent, digest }: RequestDetail, ballot: Ballot): Promise<unknown> {
  return api(`${requestPath(id)}/votes`, { query: { agent }, body: { ...ballot, digest, channel: "web" } });
}

const DIALOGS = { approve: ApproveDialog, reject: RejectDialog, edit: EditDialog, grant: GrantDialog };

function obstacleTo(shown: RequestDetail, now: RequestDetail): string | undefined {
  if (now.state !== "pending") return `This request no longer waits for an answer: it is ${now.state}.`;
  return now.digest === shown.digest ? undefined : "This request has changed. Close this, and read it again.";
}

/** An open dialog keeps the request as it was when it opened, and outlives any change to it. */
export function AnswerBar({ request }: { request: RequestDetail }): ReactElement {
  const [open, setOpen] = useState<{ name: keyof typeof DIALOGS; shown: RequestDetail }>();
  const Open = open && DIALOGS[open.name];
  return (
    <>
      {request.state === "pending" ? (
        <Answers key={request.digest} request={request} openDialog={(name) => setOpen({ name, shown: request })} />
      ) : (
        <p className="answer-bar" role="status">
          <Badge>{request.state}</Badge> <Text>{request.next}</Text>
        </p>
      )}
      {Open && (
        <Open request={open.shown} obstacle={obstacleTo(open.shown, request)} onClose={() => setOpen(undefined)} />
      )}
    </>
  );
}

function Answers({
  request,
  openDialog,
}: {
  request: RequestDetail;
  openDialog: (name: keyof typeof DIALOGS) => void;
}): ReactElement {
  const mayVote = useHasRole("approver");
  const [isArmed, setArmed] = useState(false);
  const approval = useChange(() => vote(request, { choice: "approve" }));
  useEffect(() => {
    const timer = setTimeout(() => setArmed(true), ARMING_MS);
    return () => clearTimeout(timer);
  }, []);

  const isReady = mayVote && isArmed && !approval.isPending;
  const answers = [
    {
      label: "Approve",
      key: "A",
      hint: "⇧A",
      act: () => (request.confirm ? openDialog("approve") : approval.mutate()),
    },
    { label: "Reject", key: "r", hint: "R", act: () => openDialog("reject") },
    { label: "Edit", key: "e", hint: "E", act: () => openDialog("edit") },
    { label: "Grant", key: "g", hint: "G", act: () => openDialog("grant") },
  ];
  useShortcuts(isReady ? Object.fromEntries(answers.map(({ key, act }) => [key, act])) : {});

  if (!mayVote) return <p className="answer-bar muted">Only an approver can answer.</p>;
  return (
    <div className="answer-bar">
      <Problem error={approval.error} />
      {answers.map(({ label, hint, act }) => (
        <button key={label} type="button" className={label.toLowerCase()} disabled={!isReady} onClick={act}>
          {label} <kbd aria-hidden>{hint}</kbd>
        </button>
      ))}
    </div>
  );
}

/** For a dangerous effect in production, the approver types its target. */
function useConfirmation({ confirm }: RequestDetail): { field?: ReactElement; confirm?: string; isConfirmed: boolean } {
  const [typed, setTyped] = useState("");
  if (!confirm) return { isConfirmed: true };
  const label = (
    <>
      This reaches production. Type{" "}
      <code>
        <Text>{confirm}</Text>
      </code>{" "}
      to confirm
    </>
  );
  return {
    field: <Field label={label} value={typed} onChange={setTyped} />,
    confirm: typed,
    isConfirmed: typed === confirm,
  };
}

function ApproveDialog({ request, ...dialog }: AnswerProps): ReactElement {
  const { field, confirm, isConfirmed } = useConfirmation(request);
  const act = (): Promise<unknown> => vote(request, { choice: "approve", confirm });
  return (
    <Dialog title="Approve in production?" verb="Approve" tone="danger" ready={isConfirmed} act={act} {...dialog}>
      <Effects effects={request.risky} />
      {field}
    </Dialog>
  );
}

function RejectDialog({ request, ...dialog }: AnswerProps): ReactElement {
  const [note, setNote] = useState("");
  const act = (): Promise<unknown> => vote(request, { choice: "reject", note: note || undefined });
  return (
    <Dialog title="Reject this action" verb="Reject" tone="danger" act={act} {...dialog}>
      <Field
        label="Note for the agent (optional)"
        placeholder="What it should do instead"
        value={note}
        onChange={setNote}
      />
    </Dialog>
  );
}

const EDIT_OUTCOMES = {
  allow: "The policy allows this, so it goes ahead when you save.",
  ask: "This still needs approval, which you can give next.",
  block: "The policy blocks this, so it cannot be saved.",
};

function EditDialog({ request, ...dialog }: AnswerProps): ReactElement {
  const [text, setText] = useState(textOf(request.action));
  const { action, problem } = actionFrom(text, request.action);
  const preview = usePreview<EditPreview>(`${requestPath(request.id)}/edit-preview`, action && { action }, {
    agent: request.agent,
  });
  const ready = preview.isCurrent && preview.data?.verdict !== "block" && text !== textOf(request.action);
  const act = (): Promise<unknown> => vote(request, { choice: "modify", action });
  return (
    <Dialog title="Edit the action" verb="Save edit" ready={ready} act={act} {...dialog}>
      <Field label="To run in place of the agent's action" rows={5} value={text} onChange={setText} />
      <Problem error={problem ?? preview.error} />
      <RulingPreview ruling={preview.data} isCurrent={preview.isCurrent} />
      <p className="muted">{preview.data && EDIT_OUTCOMES[preview.data.verdict]}</p>
    </Dialog>
  );
}

const GRANTS: Record<string, GrantBounds> = {
  "30 minutes": { seconds: 1800 },
  "4 hours": { seconds: 14_400 },
  "10 times": { uses: 10 },
  "this agent session": { session: true },
};

function GrantDialog({ request, ...dialog }: AnswerProps): ReactElement {
  const options = Object.keys(GRANTS).filter((name) => request.session || !GRANTS[name]?.session);
  const [chosen, setChosen] = useState("30 minutes");
  const { field, confirm, isConfirmed } = useConfirmation(request);
  const grant = GRANTS[chosen];
  const preview = usePreview<GrantTerms>(`${requestPath(request.id)}/grant-preview`, grant, { agent: request.agent });
  const act = (): Promise<unknown> => vote(request, { choice: "approve", grant, confirm });
  return (
    <Dialog
      title="Approve, and allow the same again"
      verb="Approve and grant"
      ready={preview.isCurrent && isConfirmed}
      act={act}
      {...dialog}
    >
      <Choice label="Allow it for" value={chosen} options={options} onChange={setChosen} />
      <Problem error={preview.error} />
      <div className="preview" role="status" aria-busy={!preview.isCurrent}>
        {preview.data && <GrantTermsView terms={preview.data} />}
      </div>
      {field}
    </Dialog>
  );
}
