import type { App, Dependencies } from "../dependencies.ts";

export function chatRoutes(_app: App, _dependencies: Dependencies): void {}
