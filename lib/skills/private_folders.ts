import { homedir } from "node:os";
import { join } from "node:path";
import { realPath } from "../base/paths.ts";

const KEY_FOLDERS = [".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker", ".config/gh", ".config/gcloud"];
const SYSTEM_FOLDERS = ["/proc", "/sys", "/dev"];

/**
 * Gives the test for a real path that must never become readable as a skill: one that takes in the home folder or
 * one of `ownPaths`, a settings folder such as `~/.config`, or anything among the user's keys.
 */
export function privateFolderTest(ownPaths: string[]): (path: string) => boolean {
  const home = realPath(homedir());
  const closed = [...KEY_FOLDERS.map((name) => join(home, name)), ...SYSTEM_FOLDERS].map(asFolder);
  const kept = [home, ...ownPaths.map(realPath)].map(asFolder);
  const settings = `${asFolder(home)}.`;
  return (path) => {
    const folder = asFolder(path);
    return kept.some((inner) => inner.startsWith(folder)) || closed.some((outer) => folder.startsWith(outer)) ||
      (folder.startsWith(settings) && /^(?!.*skill)[^/]*$/i.test(path.slice(settings.length)));
  };
}

function asFolder(path: string): string {
  return path.endsWith("/") ? path : `${path}/`;
}
