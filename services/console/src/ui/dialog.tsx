import { type ReactElement, type ReactNode, useId, useLayoutEffect, useRef, useState } from "react";
import { useChange } from "../api/queries.ts";
import { Problem } from "./parts.tsx";
import { turnShortcutsOff } from "./shortcuts.ts";

interface DialogProps {
  title: string;
  /** The label of the button that acts. */
  verb: string;
  tone?: "primary" | "danger";
  ready?: boolean;
  /** Why it can no longer act. It stays open all the same, so that what is typed stays in it. */
  obstacle?: string;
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
  obstacle,
  act,
  onClose,
  children,
}: DialogProps): ReactElement {
  const dialog = useRef<HTMLDialogElement>(null);
  const isActing = useRef(false);
  const titleId = useId();
  const { mutate, isPending, error } = useChange(act);
  // Before the next key arrives, and while the element is still there to be asked.
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    element?.querySelector<HTMLElement>("input, textarea, select")?.focus({ preventScroll: true });
    return () => void (element?.open && !isActing.current && turnShortcutsOff());
  }, []);
  const mayAct = ready && !obstacle && !isPending;
  const close = (): void => dialog.current?.close();
  const submit = (): void => {
    if (!mayAct || isActing.current) return;
    isActing.current = true;
    mutate(undefined, { onSuccess: close, onError: () => (isActing.current = false) });
  };
  return (
    <dialog
      ref={dialog}
      aria-labelledby={titleId}
      onClose={onClose}
      onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && submit()}
    >
      <h2 id={titleId}>{title}</h2>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it. */}
      <div className="dialog-body" tabIndex={0}>
        {children}
      </div>
      {obstacle && !isPending && (
        <p className="notice warn" role="alert">
          {obstacle}
        </p>
      )}
      <Problem error={error} />
      <footer>
        <button type="button" onClick={close}>
          Cancel
        </button>
        <button type="button" className={tone} disabled={!mayAct} onClick={submit}>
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
