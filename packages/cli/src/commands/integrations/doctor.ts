import { join } from "shlex";
import { checkHooks } from "#client/install/check-hooks";
import { ownProgram, programName } from "#client/program";
import { findWorkspace } from "#facts";
import type { Finding } from "../../doctor/check.ts";

export async function checkAgentHooks(): Promise<Finding[]> {
  const reports = await checkHooks(await findWorkspace(process.cwd()), join(ownProgram()));
  if (reports.length === 0) {
    return [
      {
        name: "hooks",
        status: "warn",
        message: `No agent host has the hook. Add it with \`${programName()} install HOST\`.`,
      },
    ];
  }
  return reports.flatMap(({ host, file, ok, detail, layers }): Finding[] => [
    {
      name: `${host} hook`,
      status: ok ? "ok" : "fail",
      message: detail.includes(file) ? detail : `${file}: ${detail}`,
    },
    ...(layers
      ? [
          {
            name: `${host} layers`,
            status: layers.areAll ? "ok" : "warn",
            message: layers.sentences.join(" "),
          } as const,
        ]
      : []),
  ]);
}
