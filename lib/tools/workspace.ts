// The folder that the parent's tools work in, under the same policy and sandbox as a delegated agent.
import { join } from "node:path";
import { once } from "../base/once.ts";
import { resolveUserPath } from "../base/paths.ts";
import type { OwnPaths } from "../config/own_paths.ts";
import { policyFor } from "../guard/survey.ts";
import type { Policy } from "../sandbox/policy.ts";
import type { Denial, Sandbox, SandboxRequest } from "../sandbox/sandbox.ts";

export interface Workspace {
  /** Opened by the first command. No other tool may open it: closing it undoes changes to protected places. */
  sandbox(): Promise<Sandbox>;
  /** In force from the start, since a delegated agent may be at work in the same folder. */
  policy(): Policy;
  /** The absolute path that a model means. Skills for the Go program start theirs with the name of a config key. */
  resolve(path: string): string;
  /** Ends every process. `backend` is empty if no command ran. */
  close(): Promise<{ backend: string; undone: Denial[] }>;
}

/** `makeRequest` is called once, by the first tool that needs it: it may have to search the whole folder. */
export function workspaceAt(cwd: string, own: OwnPaths, makeRequest: () => SandboxRequest): Workspace {
  const request = once<void, SandboxRequest>(makeRequest);
  let policy: Policy | undefined, opening: Promise<Sandbox> | undefined;
  async function open(): Promise<Sandbox> {
    const sandbox = await (await import("../guard/open.ts")).openSandbox(request());
    // It adds the commands' temporary folder.
    policy = sandbox.policy;
    return sandbox;
  }
  return {
    sandbox: () => opening ??= open(),
    policy: () => policy ??= { ...policyFor(request()), inForce: true },
    resolve(path) {
      const [, alias, rest = ""] = /^file_(state|cache)_dir\/(.*)$/s.exec(path) ?? [];
      return alias ? join(own[`${alias as "state" | "cache"}Folder`], rest) : resolveUserPath(path, cwd);
    },
    async close() {
      const sandbox = await opening?.catch(() => undefined);
      return { backend: sandbox?.backend ?? "", undone: await sandbox?.close() ?? [] };
    },
  };
}
