/** Bad usage or config: the caller has to change something before trying again. Exits 2. */
export class UsageError extends Error {
  readonly code = "invalid_request";
}

/** Work that failed or was refused, for a reason that scripts may branch on. Exits 1. */
export class Failure extends Error {
  readonly code: string;

  constructor(code: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** The abort reason of a run that a signal ended. Exits 128 + the signal's number. */
export class Interrupted extends Failure {
  readonly signal: NodeJS.Signals;

  constructor(signal: NodeJS.Signals) {
    super("cancelled", `Cancelled by ${signal}`);
    this.signal = signal;
  }
}

/** The result of `step`, or nothing if it throws a `UsageError`. */
export function unlessRefused<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch (error) {
    if (error instanceof UsageError) return undefined;
    throw error;
  }
}

export function messageOf(error: unknown): string {
  if (lacksPermission(error)) return `${error.message} (\`mistermorph permissions\` prints all that a command needs)`;
  if (!(error instanceof Error)) return String(error);
  if (hasCode(error, "ENOSPC", "EDQUOT")) return `${error.message}; free some space on that disk`;
  if (hasCode(error, "ENOTDIR")) return `${error.message}; a file is in the way of a folder, so choose another path`;
  if (hasCode(error, "EROFS")) return `${error.message}; choose a writable place (file_state_dir moves ~/.morph)`;
  return error.message;
}

/** The `error_code` of a JSON result. */
export function errorCodeOf(error: unknown): string {
  return error instanceof Failure || error instanceof UsageError ? error.code : "internal_error";
}

/** Whether Deno refused an operation for want of an `--allow-*` flag, which its message names. */
export function lacksPermission(error: unknown): error is Error {
  return error instanceof Error && error.name === "NotCapable";
}

/** Whether `error` is a system error with one of these codes, such as `ENOENT`. */
export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}

/** A value as it is shown in a message: in quotes, with control characters escaped. */
export function quote(value: unknown): string {
  return typeof value === "bigint" ? `${value}n` : JSON.stringify(value) ?? String(value);
}

/** One word of a command that the user may paste into a shell. */
export function forShell(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
