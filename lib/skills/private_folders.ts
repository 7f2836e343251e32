import { homedir } from "node:os";
import { join } from "node:path";
import { isInside, realPath } from "../base/paths.ts";

const KEY_FOLDERS = [".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker", ".config/gh", ".config/gcloud"];
const SYSTEM_FOLDERS = ["/proc", "/sys", "/dev"];

/**
 * Gives the test for a real path that must never become readable as a skill: one that takes in the home folder or
 * one of `ownPaths`, a settings folder such as `~/.config`, or anything among the user's keys.
 */
export function privateFolderTest(ownPaths: string[]): (path: string) => boolean {
  const home = realPath(homedir());
  const closed = [...KEY_FOLDERS.map((name) => join(home, name)), ...SYSTEM_FOLDERS];
  const kept = [home, ...ownPaths.map(realPath)];
  const settings = `${join(home, "/")}.`;
  return (path) =>
    kept.some((inner) => isInside(inner, path)) || closed.some((outer) => isInside(path, outer)) ||
    (path.startsWith(settings) && /^(?!.*skill)[^/]*$/i.test(path.slice(settings.length)));
}
