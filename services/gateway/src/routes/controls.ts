import type { App, Dependencies } from "../dependencies.ts";

export function controlRoutes(_app: App, _dependencies: Dependencies): void {}
