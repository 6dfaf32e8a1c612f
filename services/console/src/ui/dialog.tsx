import { type ReactElement, type ReactNode, useEffect, useId, useRef, useState } from "react";
import { useChange } from "../api/queries.ts";
import { Problem } from "./parts.tsx";

interface DialogProps {
  title: string;
  /** The label of the button that acts. */
  verb: string;
  tone?: "primary" | "danger";
  ready?: boolean;
  act: () => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
}

/** Enter alone never acts, so that nothing is answered by a key meant for somewhere else. Ctrl+Enter does. */
export function Dialog({
  title,
  verb,
  tone = "primary",
  ready = true,
  act,
  onClose,
  children,
}: DialogProps): ReactElement {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const { mutate, isPending, error } = useChange(act);
  useEffect(() => dialog.current?.showModal(), []);
  const close = (): void => dialog.current?.close();
  const submit = (): void => {
    if (ready && !isPending) mutate(undefined, { onSuccess: close });
  };
  return (
    <dialog
      ref={dialog}
      aria-labelledby={titleId}
      onClose={onClose}
      onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && submit()}
    >
      <h2 id={titleId}>{title}</h2>
      {children}
      <Problem error={error} />
      <footer>
        <button type="button" onClick={close}>
          Cancel
        </button>
        <button type="button" className={tone} disabled={!ready || isPending} onClick={submit}>
          {verb} <kbd aria-hidden>Ctrl ↵</kbd>
        </button>
      </footer>
    </dialog>
  );
}

/** A button that asks before it acts. */
export function Confirm({
  label,
  className,
  ...dialog
}: Omit<DialogProps, "onClose"> & { label: string; className?: string }): ReactElement {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button type="button" className={className} onClick={() => setOpen(true)}>
        {label}
      </button>
      {isOpen && <Dialog {...dialog} onClose={() => setOpen(false)} />}
    </>
  );
}
