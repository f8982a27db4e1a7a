import { ALL_LIMITS } from "../../../schema/runner/executors.ts";
import { type AgentExecutorDefinition, programFlag } from "../definition.ts";

const MCP_CONFIG_FLAG = "--mcp-config";

export const claude: AgentExecutorDefinition = {
  name: "claude",
  title: "Claude Code",
  npmPackage: "@anthropic-ai/claude-code",
  limits: ALL_LIMITS,
  flags: [
    {
      flag: MCP_CONFIG_FLAG,
      valueName: "file",
      description: "a file of MCP servers that agents may use, in Claude Code's format",
    },
  ],
  async create({ flags, models }) {
    const { createClaudeExecutor } = await import("./executor.ts");
    return createClaudeExecutor({ program: flags?.[programFlag(claude)], mcpConfig: flags?.[MCP_CONFIG_FLAG], models });
  },
};
