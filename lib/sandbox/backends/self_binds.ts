// Bubblewrap reads all its mounts again for each new one, so those of a hundred submodules would take it seconds.
// Nearly all of them put a path in a write root on itself. The launcher makes those first, and the root brings them along.
import { dirname } from "node:path";
import type { SelfBind } from "../launcher/plan.ts";
import { ancestorsOf } from "../links.ts";
import { mountAround, type Mounts } from "./mounts.ts";

/** Up to here bubblewrap is done sooner than a launcher has started. */
const MAX_UNAIDED = 120;

/** The mounts that are better made ahead of bubblewrap, outermost first. None if there are few. */
export function selfBindsAmong(mounts: Mounts): SelfBind[] {
  if (mounts.size <= MAX_UNAIDED) return [];
  // What bubblewrap takes from under a read-only mount would stay read-only.
  const holders = new Set([...mounts.keys()].flatMap(ancestorsOf));
  const binds = [...mounts]
    .filter(([path]) => path !== "/" && mountAround(dirname(path), mounts)[1] === "write")
    .filter(([path, kind]) => kind === "write" || (kind === "freeze" && !holders.has(path)))
    .map(([path, kind]) => ({ path, isReadOnly: kind === "freeze" }));
  return binds.length > MAX_UNAIDED ? binds : [];
}
