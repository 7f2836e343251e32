import type { Layout } from "../layout.ts";
import type { Child, Program } from "../process.ts";

export type BackendName = "bubblewrap" | "landlock" | "seatbelt";

/** A way to confine programs that was seen to work on this machine. */
export interface Backend {
  name: BackendName;
  /** The files that it runs with our rights at each start. */
  code: string[];
  /** Whether it can keep an existing path inside a writable folder from being changed. */
  protectsInsideRoots: boolean;
  /** `folder` is the run's own, out of the program's reach; `temp` is in it. Throws if the layout cannot be enforced. */
  enforce(layout: Layout, folder: string, temp: string): Enforcer;
}

export interface Enforcer {
  /** The command is an absolute path. */
  start(program: Required<Program>): Promise<Child>;
  /** Whether a confined program can make a sandbox of its own. */
  allowsNesting(): Promise<boolean>;
}
