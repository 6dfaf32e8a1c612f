import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { queryClient } from "./api/queries.ts";
import { App } from "./shell/app.tsx";
import { redeemCode } from "./shell/sign-in.tsx";

const signInProblem = await redeemCode();
// Pasting a link into a tab that already shows the console changes only the fragment.
addEventListener("hashchange", () => location.hash.startsWith("#code=") && location.reload());

createRoot(document.getElementById("root") as HTMLElement).render(
  <QueryClientProvider client={queryClient}>
    <App signInProblem={signInProblem} />
  </QueryClientProvider>,
);
