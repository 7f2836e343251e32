import process from "node:process";
import { Interrupted } from "../base/errors.ts";
import { outputFailed } from "./output.ts";

/** From now on these signals and a closed stdout abort the result instead of ending the process. */
export function interruption(signals: NodeJS.Signals[] = ["SIGINT", "SIGTERM", "SIGHUP"]): AbortSignal {
  const controller = new AbortController();
  for (const name of signals) {
    process.on(name, () => controller.abort(new Interrupted(name)));
  }
  outputFailed.addEventListener("abort", () => controller.abort(outputFailed.reason));
  return controller.signal;
}
