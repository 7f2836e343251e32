/** The supervisor takes signals' numbers on this descriptor, a byte each, and answers with the wait status. */
export const CONTROL_DESCRIPTOR = 3;
/** The plan comes this way because a command line is visible to everyone, and a variable would act on the launcher. */
export const PLAN_DESCRIPTOR = 4;

/** Bubblewrap reads its options here. The launcher first reads its order here. */
export const OPTIONS_DESCRIPTOR = 5;

export interface BubblewrapOrder {
  argv: [string, ...string[]];
  /** Each ends with a null character. */
  options: string;
  /** To make first, in a mount namespace that the launcher was started in. */
  selfBinds?: SelfBind[];
  /** Whether the launcher was started out of reach of outside abstract sockets. */
  isScoped: boolean;
}

/** A path mounted on itself, which keeps it from being renamed or removed. */
export interface SelfBind {
  path: string;
  isReadOnly: boolean;
}

export interface Grant {
  path: string;
  access: "list" | "read" | "device" | "write" | "connect";
}

/** A program, and how Landlock confines it. */
export interface Plan {
  path: string;
  args: string[];
  cwd: string;
  env: Record<string, string>;
  grants: Grant[];
  version: number;
  /** Lets root go on using files that another user owns, within the grants. */
  overridesOwners: boolean;
}
