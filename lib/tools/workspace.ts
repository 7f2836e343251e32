// The folder that the parent's tools work in, under the same policy and sandbox as a delegated agent.
import { join } from "node:path";
import { resolveUserPath } from "../base/paths.ts";
import type { OwnPaths } from "../config/own_paths.ts";
import { policyFor } from "../guard/survey.ts";
import type { Policy } from "../sandbox/policy.ts";
import type { Denial, Sandbox, SandboxRequest } from "../sandbox/sandbox.ts";

export class Workspace {
  readonly #cwd: string;
  readonly #own: OwnPaths;
  readonly #request: () => SandboxRequest;
  #policy?: Policy;
  #opening?: Promise<Sandbox>;

  /** `request` is asked for once, by the first tool that needs it: it may have to search the whole folder. */
  constructor(cwd: string, own: OwnPaths, request: () => SandboxRequest) {
    let made: SandboxRequest | undefined;
    [this.#cwd, this.#own, this.#request] = [cwd, own, () => made ??= request()];
  }

  /** Opened by the first command. No other tool may open it: closing it undoes changes to protected places. */
  sandbox(): Promise<Sandbox> {
    return this.#opening ??= this.#open();
  }

  /** In force from the start, since a delegated agent may be at work in the same folder. */
  get policy(): Policy {
    return this.#policy ??= { ...policyFor(this.#request()), inForce: true };
  }

  /** The absolute path that a model means. Skills for the Go program start theirs with the name of a config key. */
  resolve(path: string): string {
    const [, alias, rest = ""] = /^file_(state|cache)_dir\/(.*)$/s.exec(path) ?? [];
    return alias ? join(this.#own[`${alias as "state" | "cache"}Folder`], rest) : resolveUserPath(path, this.#cwd);
  }

  /** Ends every process. `backend` is empty if no command ran. */
  async close(): Promise<{ backend: string; undone: Denial[] }> {
    const sandbox = await this.#opening?.catch(() => undefined);
    return { backend: sandbox?.backend ?? "", undone: await sandbox?.close() ?? [] };
  }

  async #open(): Promise<Sandbox> {
    const { openSandbox } = await import("../guard/open.ts");
    const sandbox = await openSandbox(this.#request());
    // It adds the commands' temporary folder.
    this.#policy = sandbox.policy;
    return sandbox;
  }
}
