import type { App, Dependencies } from "../dependencies.ts";

export function executionRoutes(_app: App, _dependencies: Dependencies): void {}
