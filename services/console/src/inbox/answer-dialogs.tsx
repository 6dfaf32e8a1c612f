import { type ReactElement, useState } from "react";
import type { Ballot, EditPreview, GrantBounds, GrantTerms, OpenedRequest } from "#protocol";
import { GrantTermsView } from "../agents/grants.tsx";
import { usePreview } from "../api/queries.ts";
import { requestPath } from "../api/requests.ts";
import { actionFrom, textOf } from "../ui/action-text.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Effects, RulingPreview } from "../ui/findings.tsx";
import { Choice, Field, Problem } from "../ui/parts.tsx";
import { Text } from "../ui/text.tsx";

interface AnswerProps {
  request: OpenedRequest;
  vote: (ballot: Ballot) => Promise<void>;
  obstacle?: string;
  onClose: () => void;
}

export const DIALOGS = { approve: ApproveDialog, reject: RejectDialog, edit: EditDialog, grant: GrantDialog };

/** For a dangerous effect in production, the approver types its target. */
function useConfirmation({ confirm }: OpenedRequest): { field?: ReactElement; confirm?: string; isConfirmed: boolean } {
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

function ApproveDialog({ request, vote, ...dialog }: AnswerProps): ReactElement {
  const { field, confirm, isConfirmed } = useConfirmation(request);
  const act = (): Promise<unknown> => vote({ choice: "approve", confirm });
  return (
    <Dialog title="Approve in production?" verb="Approve" tone="danger" ready={isConfirmed} act={act} {...dialog}>
      <Effects effects={request.risky} />
      {field}
    </Dialog>
  );
}

function RejectDialog({ request, vote, ...dialog }: AnswerProps): ReactElement {
  const [note, setNote] = useState("");
  const act = (): Promise<unknown> => vote({ choice: "reject", note: note || undefined });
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

function EditDialog({ request, vote, ...dialog }: AnswerProps): ReactElement {
  const [text, setText] = useState(textOf(request.action));
  const { action, problem } = actionFrom(text, request.action);
  const preview = usePreview<EditPreview>(`${requestPath(request.id)}/edit-preview`, action && { action }, {
    agent: request.agent,
  });
  const ready = preview.isCurrent && preview.data?.verdict !== "block" && text !== textOf(request.action);
  const act = (): Promise<unknown> => vote({ choice: "modify", action });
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

function GrantDialog({ request, vote, ...dialog }: AnswerProps): ReactElement {
  const options = Object.keys(GRANTS).filter((name) => request.session || !GRANTS[name]?.session);
  const [chosen, setChosen] = useState("30 minutes");
  const { field, confirm, isConfirmed } = useConfirmation(request);
  const grant = GRANTS[chosen];
  const preview = usePreview<GrantTerms>(`${requestPath(request.id)}/grant-preview`, grant, { agent: request.agent });
  const act = (): Promise<unknown> => vote({ choice: "approve", grant, confirm });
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
