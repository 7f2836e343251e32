// What a sandbox is asked for, and what it gives. `openSandbox` in lib/guard opens one.
import type { BackendName } from "./backends/backend.ts";
import type { Extras, Layout } from "./layout.ts";
import type { Policy } from "./policy.ts";
import type { Child, Program } from "./process.ts";

export interface SandboxRequest extends Extras {
  /** Our own places: the config file and the state are hidden, and the cache is read-only. They may be links. */
  own: { configFile: string; stateFolder: string; cacheFolder: string };
  backend: BackendName | "auto" | "off";
  /** Real, absolute paths, as are the lists below. */
  cwd: string;
  readRoots: string[];
  writeRoots: string[];
  denyPaths?: string[];
  /** Places that run later with the user's rights, such as skills roots. They stay unchanged, even in a write root. */
  protectedPaths?: string[];
  /** Fills the run's own folder before anything starts, and gives what that adds to the request. */
  furnish?: (folder: string) => Promise<Furnishing>;
  /** Variables that name the private temporary folder, as TMPDIR does. */
  tempVariables?: string[];
  /** Names of our own variables to pass on, beyond the basics. */
  inheritEnv?: string[];
}

export interface Furnishing extends Required<Pick<SandboxRequest, "privatePaths" | "readPaths" | "env">> {
  /** Runs once every process has ended. */
  close(): Denial[];
}

/** Something that an agent or model was refused, or that was undone. */
export interface Denial {
  action: string;
  target: string;
  reason: string;
}

/** One policy in force: every program started through it is confined alike, and ends when it closes. */
export interface Sandbox extends AsyncDisposable {
  backend: BackendName | "off";
  policy: Policy;
  /** The variables that its programs start from. */
  env: Record<string, string>;
  /** All that the operating system lets its programs reach. Missing when the backend is `off`. */
  layout?: Layout;
  /** What of the user's settings could not be carried in, and the cure. */
  notices: string[];
  /** Whether a program in it can make a sandbox of its own. */
  allowsNesting(): Promise<boolean>;
  /** `cwd` defaults to the policy's, and `env` adds to the sandbox's own. Rejects if the command is not found. */
  start(program: Program): Promise<Child>;
  /** Ends every process, and resolves to the changes to protected places that had to be undone. */
  close(): Promise<Denial[]>;
}
