import { messageOf } from "../../base/errors.ts";
import { outputOf, startProcess } from "../process.ts";

const SWITCH = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
const PROFILE = "bwrap-userns-restrict";
/** The rule lets the namespace be made, and then refuses whatever is done in it. */
const REFUSED = /permission denied|not permitted/i;

const CURE = "AppArmor restricts user namespaces, as Ubuntu does from 23.10. Load its profile for bubblewrap: " +
  "`sudo apt install apparmor-profiles && " +
  `sudo install -m 644 /usr/share/apparmor/extra-profiles/${PROFILE} /etc/apparmor.d/ && ` +
  `sudo apparmor_parser -r /etc/apparmor.d/${PROFILE}\``;

/** What to do about a bubblewrap that failed with `output`. */
export async function cureFor(output: string, switchFile: string = SWITCH): Promise<string> {
  // Deno lets us read nothing under /proc.
  const reading = startProcess({ command: "/bin/cat", args: [switchFile], cwd: "/", env: {} });
  const setting = await reading.then(outputOf).then(({ output }) => output.trim(), messageOf);
  return setting === "1" && REFUSED.test(output) ? CURE : "it needs version 0.5 and user namespaces";
}
