import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { LLMock, MCPMock } from "@copilotkit/aimock";
import { folder } from "../support/files.ts";

export const CLAUDE = fileURLToPath(new URL("programs/node_modules/.bin/claude", import.meta.url));
export const CODEX = fileURLToPath(new URL("programs/node_modules/.bin/codex", import.meta.url));

const JOB = "Do job";
const PLACEHOLDER = "DeferredToolPlaceholder";
/** Claude Code's and the edge's. Codex has none, and takes the outcome as its last message. */
const OUTCOME_TOOLS = ["StructuredOutput", "finish"];
const asOutcome = (outcome, tool) => (tool ? calling([tool.name, outcome]) : saying(JSON.stringify(outcome)));

/** A PATH of just these programs, so that no test can reach an agent program that is installed on the machine. */
export const PATH = path.join(folder(), "bin");
mkdirSync(PATH);
for (const name of [
  "git",
  "sh",
  "bash",
  "env",
  "ps",
  "cat",
  "touch",
  "sleep",
  "uname",
  "node",
  "grep",
  "find",
  "bwrap",
  "socat",
]) {
  const found = execFileSync("sh", ["-c", `command -v ${name} || true`], { encoding: "utf8" }).trim();
  if (path.isAbsolute(found)) symlinkSync(found, path.join(PATH, name));
}

/** An agent is also told its siblings' and dependencies' jobs, so a job counts only under the heading of its own. */
export function isAskedIn(text, instruction) {
  const ownTask = text.slice(Math.max(0, text.indexOf("# Your task")));
  return (instruction.startsWith(JOB) ? ownTask : text).includes(instruction);
}

/** A model on loopback that plays a script for each task, and an MCP server with the tools `lookup` and `erase`. */
export async function startModel() {
  const mock = new LLMock({ port: 0, host: "127.0.0.1" });
  const tasks = [];
  mock.on({ predicate: () => true }, async (request) => {
    const text = request.messages.map((message) => message.content ?? "").join("\n");
    const task = tasks.find(({ instruction }) => isAskedIn(text, instruction));
    if (!task) return failing(400, "No script for this request");
    // Claude Code adds this placeholder to every list of tools.
    const offered = (request.tools ?? []).map((tool) => tool.function).filter(({ name }) => name !== PLACEHOLDER);
    const outcomeTool = offered.find(({ name }) => OUTCOME_TOOLS.includes(name));
    const tools = offered.filter((tool) => tool !== outcomeTool).map(({ name }) => name);
    task.requests.push({ text, model: request.model, tools, offered, outcomeSchema: outcomeTool?.parameters });
    const turn = request.messages.filter((message) => message.role === "assistant").length;
    if (turn === 0) task.attempts += 1;
    const replies = (task.attempts > 1 && task.laterReplies) || task.replies;
    const next = replies[Math.min(turn, replies.length - 1)];
    const scripted = typeof next === "function" ? await next(text) : next;
    const reply = scripted.outcome ? asOutcome(scripted.outcome, outcomeTool) : scripted;
    return reply.error ? reply : { ...reply, usage: { input_tokens: 100, output_tokens: 10 } };
  });
  const mcp = new MCPMock();
  for (const name of ["lookup", "erase"]) {
    mcp.addTool({ name, description: name, inputSchema: { type: "object" } });
    mcp.onToolCall(name, () => `The wiki ran ${name}`);
  }
  mock.mount("/mcp", mcp);
  await mock.start();
  const mcpServer = { type: "http", url: `${mock.url}/mcp` };

  return {
    url: mock.url,
    mcpServer,
    mcpConfig: path.join(folder({ "mcp.json": JSON.stringify({ mcpServers: { wiki: mcpServer } }) }), "mcp.json"),
    env: () => ({
      PATH,
      HOME: folder(),
      SHELL: path.join(PATH, "bash"),
      ANTHROPIC_BASE_URL: mock.url,
      ANTHROPIC_API_KEY: "dummy",
      DISABLE_TELEMETRY: "1",
      DISABLE_ERROR_REPORTING: "1",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_MAX_RETRIES: "0",
    }),
    /**
     * Give `instruction` to an agent and it gets these replies, the last one for ever. `requests` is what it sent.
     * A reply may be a function of the conversation's text. Set `laterReplies` to have its later attempts get others.
     */
    task(...replies) {
      const task = { instruction: `${JOB} <${tasks.length}>`, replies, attempts: 0, requests: [] };
      tasks.push(task);
      return task;
    },
    stop: () => mock.stop(),
  };
}

/** A reply that gives this outcome, in the way that the executor asked for it. */
export const ending = (outcome) => ({ outcome });
export const done = (result, outputs) => ending({ status: "done", result, outputs });
export const saying = (content) => ({ content });
export const calling = (...calls) => ({
  toolCalls: calls.map(([name, input = {}]) => ({ name, arguments: JSON.stringify(input) })),
});
export const failing = (status, message) => ({ status, error: { type: "api_error", message } });
export const write = (file_path, content = "text\n") => ["Write", { file_path, content }];
export const bash = (command) => ["Bash", { command }];
