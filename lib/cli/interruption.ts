import process from "node:process";
import { Interrupted } from "../base/errors.ts";

/** From now on SIGINT, SIGTERM, SIGHUP and a closed stdout abort the signal instead of ending the process. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(name, () => controller.abort(new Interrupted(name)));
  }
  process.stdout.on("error", () => controller.abort(new Interrupted("SIGPIPE")));
  return controller.signal;
}
