// Git writes a config by renaming a new one over it, which a read-only mount refuses. So a repository's configs are
// writable, and where they could have been mounted, what is harmful in them is taken out as soon as it is seen.
import { statOf } from "../sandbox/links.ts";
import type { Denial } from "../sandbox/sandbox.ts";
import { type Baseline, isGitConfig } from "./baseline.ts";
import { cleanConfig } from "./restore.ts";
import type { Undoing } from "./undoing.ts";

const ROUND_MS = 100;

/** Goes on until the result is called. */
export function patrolConfigs(baseline: Baseline, undoing: Undoing, onUndone: (denial: Denial) => void): () => void {
  const configs = Object.entries(baseline.places).filter(([path]) => isGitConfig(path, baseline))
    .map(([path, { snapshot }]) => ({ path, snapshot, seen: "", checked: "" }));
  const round = (): void => {
    for (const config of configs) {
      const stats = statOf(config.path);
      const stamp = stats ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : "";
      // A file that has just changed may be half written, or git may be about to write it again.
      const isSettled = stamp === config.seen;
      config.seen = stamp;
      if (!isSettled || stamp === config.checked) continue;
      config.checked = stamp;
      const reported = undoing.denials.length;
      try {
        cleanConfig(config.path, config.snapshot, baseline.roots, undoing);
        undoing.denials.slice(reported).forEach(onUndone);
      } catch {
        // The end of the run tries again, and reports it.
      }
    }
  };
  const timer = configs.length ? setInterval(round, ROUND_MS) : undefined;
  return () => clearInterval(timer);
}
