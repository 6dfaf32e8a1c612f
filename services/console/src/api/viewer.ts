import { createContext, useContext } from "react";
import type { Role, Viewer } from "#protocol";

export const ViewerContext = createContext<Viewer>({ name: "", roles: [] });

/** Only decides what to offer. The gateway checks every request for itself. */
export function useHasRole(...roles: Role[]): boolean {
  return useContext(ViewerContext).roles.some((role) => roles.includes(role));
}

export function useViewerName(): string {
  return useContext(ViewerContext).name;
}
