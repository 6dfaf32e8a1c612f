import type { ReactElement } from "react";
import { useProgram } from "../api/queries.ts";
import { Facts } from "./parts.tsx";

export function ConnectAnAgent({ title }: { title: string }): ReactElement {
  const program = useProgram();
  return (
    <div className="empty">
      <h2>{title}</h2>
      <p>To connect an agent, run one of these where Holdpoint runs:</p>
      <Facts
        rows={[
          ["Try it", <code key="run">{program} run -- ls</code>],
          ["A coding agent", <code key="install">{program} install claude-code</code>],
          ["Your own agent", <code key="add">{program} agents add NAME</code>],
        ]}
      />
    </div>
  );
}
