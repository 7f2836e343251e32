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
  /** Only a backend that builds a file system of its own has it. Whether it can lay overlays on these folders. */
  canLayer?(layers: Layers, layout: Layout): Promise<boolean>;
  /** `folder` is the run's own, out of the program's reach; `temp` is in it. Throws if the layout cannot be enforced. */
  enforce(layout: Layout, folder: string, temp: string, view?: View): Enforcer;
}

/** Where the changes to each folder go, by its real path. */
export type Layers = Map<string, string>;

/** What a backend with `canLayer` shows in place of the real thing. */
export interface View {
  layers: Layers;
  /** Folders in those that are written directly. */
  direct: string[];
  /** Folders that are empty but for what else is shown in them, and writable while one program runs. */
  scratch: string[];
  /** Read-only files of ours, by the path that they are seen at. */
  files: Map<string, string>;
}

export interface Enforcer {
  /** The command is an absolute path. */
  start(program: Required<Program>): Promise<Child>;
  /** Whether a confined program can make a sandbox of its own. */
  allowsNesting(): Promise<boolean>;
  /** The program that moves the changes to a layer into its folder, once all others have ended. */
  merge?(path: string): Promise<Child>;
}
