import { resolve } from "node:path";
import { build } from "vite";

export async function buildConsole(): Promise<void> {
  // Vite takes the mode from here, and a test runner's "test" would ship React's development build.
  process.env.NODE_ENV = "production";
  await build({
    configFile: false,
    root: resolve("services/console"),
    logLevel: "warn",
    build: {
      outDir: resolve("dist/console"),
      emptyOutDir: true,
      // Inlined assets would need `data:` in the content security policy.
      assetsInlineLimit: 0,
      // Libraries' "use client" directives mean nothing without server rendering.
      rolldownOptions: {
        checks: { bundlerTimings: false },
        onLog: (level, log, report) => log.code === "MODULE_LEVEL_DIRECTIVE" || report(level, log),
      },
    },
  });
}
