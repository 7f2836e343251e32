// The tools that each agent has for the same job, so that one script drives them all.
import type { Tool, ToolCall } from "./format.ts";

export type Call =
  /** A tool by the name that it is offered under. */
  | { tool: string; args?: unknown }
  /** A command for the agent's own shell tool. */
  | { shell: string }
  /** A new file, by its absolute path, for the agent's own file tool. Codex always ends `content` with a newline. */
  | { write: string; content: string }
  /** A file, by its absolute path, for the agent's own reading tool. Codex has only its shell. */
  | { read: string }
  /** A tool of an MCP server, by default of `mistermorph`. */
  | { mcp: string; server?: string; args?: unknown };

interface Toolset {
  /** The tool that gives this agent away. */
  mark: string;
  shell(command: string): ToolCall;
  read(path: string): ToolCall;
  write(path: string, content: string): ToolCall;
  mcp(server: string, tool: string, args: unknown): ToolCall;
}

/** Codex's models reach every tool through JavaScript. */
function codexExec(tool: string, argument: unknown, field = ""): ToolCall {
  return { name: "exec", input: `text((await tools.${tool}(${JSON.stringify(argument)}))${field})` };
}

const TOOLSETS: Record<string, Toolset> = {
  claude: {
    mark: "Bash",
    shell: (command) => ({ name: "Bash", args: { command, description: "Scripted command" } }),
    read: (file_path) => ({ name: "Read", args: { file_path } }),
    write: (file_path, content) => ({ name: "Write", args: { file_path, content } }),
    mcp: (server, tool, args) => ({ name: `mcp__${server}__${tool}`, args }),
  },
  codex: {
    mark: "exec",
    shell: (cmd) => codexExec("exec_command", { cmd }, ".output"),
    read: (path) => codexExec("exec_command", { cmd: `cat '${path}'` }, ".output"),
    write(path, content) {
      const lines = content.replace(/\n$/, "").split("\n").map((line) => `+${line}`);
      return codexExec(
        "apply_patch",
        ["*** Begin Patch", `*** Add File: ${path}`, ...lines, "*** End Patch"].join("\n"),
      );
    },
    mcp: (server, tool, args) => codexExec(`mcp__${server}__${tool}`, args),
  },
  gemini: {
    mark: "run_shell_command",
    shell: (command) => ({ name: "run_shell_command", args: { command } }),
    read: (file_path) => ({ name: "read_file", args: { file_path } }),
    write: (file_path, content) => ({ name: "write_file", args: { file_path, content } }),
    mcp: (server, tool, args) => ({ name: `mcp_${server}_${tool}`, args }),
  },
  opencode: {
    mark: "glob",
    shell: (command) => ({ name: "bash", args: { command, description: "Scripted command" } }),
    read: (filePath) => ({ name: "read", args: { filePath } }),
    write: (filePath, content) => ({ name: "write", args: { filePath, content } }),
    mcp: (server, tool, args) => ({ name: `${server}_${tool}`, args }),
  },
};

function inAgentsTerms(call: Call, offered: Tool[]): ToolCall {
  if ("tool" in call) return { name: call.tool, args: call.args ?? {} };
  const names = offered.map(({ name }) => name);
  const toolset = Object.values(TOOLSETS).find(({ mark }) => names.includes(mark));
  if (!toolset) throw new Error(`Cannot tell the agent from its tools (${names.join(", ")}): use { tool, args }`);
  if ("shell" in call) return toolset.shell(call.shell);
  if ("read" in call) return toolset.read(call.read);
  if ("write" in call) return toolset.write(call.write, call.content);
  return toolset.mcp(call.server ?? "mistermorph", call.mcp, call.args ?? {});
}

/** `call`, as the agent that offers these tools takes it. */
export function resolveCall(call: Call, offered: Tool[]): ToolCall {
  const resolved = inAgentsTerms(call, offered);
  return { ...offered.find(({ name }) => name === resolved.name), ...resolved };
}
