// What a preset's hooks are told about a run, and what they may ask for in return.
import type { Options } from "../acp/dialect.ts";
import type { StateChanges } from "../sandbox/agent_state.ts";

export type Variables = Record<string, string | undefined>;

export interface Run {
  cwd: string;
  /** The command and its arguments, which tell one adapter from another. */
  commandLine: string;
  /** All of the caller's variables, under the profile's. */
  env: Variables;
  options: Options;
  isConfined: boolean;
  /** Whether it must ask before it acts. */
  asks: boolean;
  takesMcpServers: boolean;
  hasWriteRoots: boolean;
  /** The folders beside its cwd that it may write in, and those that it may only read, as a skill's. */
  extraRoots: { write: string[]; read: string[] };
  /** Where one of the user's own settings is, by its name in `state`. */
  ownFile(name: string): string;
  /** Whether a file outside the roots is the user's alone: no checkout or agent chose it, and it is not hidden. */
  isUsers(path: string): boolean;
}

export interface Checkout {
  /** The cwd, then the folders above it that the agent may take settings from. */
  folders: string[];
  /** The settings that are there. */
  found: string[];
}

export interface Adjustment {
  /** Laid over the profile's. */
  env?: Record<string, string>;
  /** More of the caller's variables to pass on. */
  variables?: string[];
  args?: string[];
  readPaths?: string[];
  /** What it cannot be told to ignore. Where that cannot be hidden, the run is refused. */
  hidden?: string[];
  /** Changes to the private copy of its settings. */
  changes?: StateChanges;
  /** Laid over the `_meta` of its session. */
  meta?: Options;
  /** For a session option that nobody chose: the first of these values that the agent offers. */
  defaults?: Record<string, string[]>;
  /** For a chosen value of a session option: the first of these that the agent offers is set in its place. */
  instead?: Record<string, Record<string, string[]>>;
  /** The session's `additionalDirectories`, in place of all the extra roots. */
  directories?: string[];
  /** It runs commands in a sandbox of its own. `otherwise` is what it is told where ours has no room for that. */
  nests?: { otherwise: string };
  /** What it no longer finds in the checkout by itself, and is therefore handed. */
  overlooks?: ("instructions" | "skills")[];
}

/** Lists are joined, and of maps the later one's keys win. */
export function combined(...adjustments: (Adjustment | false | undefined)[]): Adjustment {
  const all: Record<string, object> = {};
  for (const [key, value] of adjustments.flatMap((adjustment) => Object.entries(adjustment || {}))) {
    all[key] = Array.isArray(value) ? [all[key] ?? [], value].flat() : { ...all[key], ...value };
  }
  return all;
}
