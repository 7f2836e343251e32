// Overlays under bubblewrap: a program sees a folder and can change it, while its changes go to a folder of ours.
import { mkdtempSync } from "node:fs";

/** All of a run's programs share the changes. A mount clears its working folder, so each has its own. */
export function overlayArguments(lower: string, upper: string, destination = lower): string[] {
  return ["--overlay-src", lower, "--overlay", upper, mkdtempSync(`${upper}.work`), destination];
}

/**
 * Makes the folder $1 what the overlay $2 shows, by the changes in $3. A file is replaced and never written to, so
 * its other names keep their content. It runs confined: another program may be swapping folders for links meanwhile.
 */
export const MERGE_SCRIPT = `
is_folder() { [ -d "$1" ] && [ ! -L "$1" ]; }
is_there() { [ -e "$1" ] || [ -L "$1" ]; }
merge() {
  for old in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    if is_there "$old" && ! is_there "$2/\${old##*/}"; then rm -rf "$old"; fi
  done
  for new in "$3"/* "$3"/.[!.]* "$3"/..?*; do
    name=\${new##*/}
    if is_folder "$new" && is_folder "$1/$name"; then merge "$1/$name" "$2/$name" "$new"
    elif is_there "$new" && [ ! -c "$new" ]; then rm -rf "$1/$name"; cp -RPp "$new" "$1/$name"
    fi
  done
}
merge "$@"`;
