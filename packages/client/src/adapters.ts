// Each adapter describes the little that it needs of its framework, and imports none.
export { guardAiTools } from "./adapters/ai.ts";
export { claudeAgentHooks } from "./adapters/claude-agent.ts";
export { langchainMiddleware } from "./adapters/langchain.ts";
export { guardOpenAiTools } from "./adapters/openai-agents.ts";
export { guardOpenClaw } from "./adapters/openclaw.ts";
export type { AdapterOptions } from "./adapters/tool-call.ts";
