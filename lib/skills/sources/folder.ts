import { constants, lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { Failure, quote } from "../../base/errors.ts";
import { privateFolderTest } from "../private_folders.ts";
import { isIgnoredFolder } from "../skill.ts";
import { isFinderFile } from "../store/names.ts";
import type { Entry, Tree } from "./tree.ts";

const MAX_ENTRIES = 500_000;

/** Everything under `root`, by relative path. No link is followed, and `skip` says what to pass over. */
export function listFolder(root: string, skip: (path: string, name: string) => boolean = () => false): Entry[] {
  const entries: Entry[] = [];
  function visit(prefix: string): void {
    for (const name of readdirSync(`${root}/${prefix}`).sort()) {
      const path = prefix + name;
      if (skip(`${root}/${path}`, name)) continue;
      const stats = lstatSync(`${root}/${path}`);
      if (stats.isDirectory() && !isIgnoredFolder(name)) visit(`${path}/`);
      else if (!(stats.isFile() && isFinderFile(name))) {
        const kind = stats.isFile() ? "file" : stats.isSymbolicLink() ? "link" : "other";
        entries.push({ path, kind, size: stats.size, executable: (stats.mode & 0o100) !== 0 });
      }
      if (entries.length > MAX_ENTRIES) {
        throw new Failure("refused", `Cannot read ${quote(root)}: it has more than ${MAX_ENTRIES} files`);
      }
    }
  }
  visit("");
  return entries;
}

/** Fails on a link, and does not wait on a pipe, should one have replaced the file since it was listed. */
export function readListedFile(path: string): Uint8Array {
  // Every runtime takes a number here, though the types ask for text.
  const flag: unknown = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
  return readFileSync(path, { flag: flag as string });
}

/** `destination` is left out, so that a folder can be installed into a part of itself. */
export function folderTree(root: string, destination: string): Tree {
  const read = ({ path, kind }: Entry): Uint8Array =>
    kind === "link" ? readlinkSync(join(root, path), "buffer") : readListedFile(join(root, path));
  const isPrivate = privateFolderTest([]);
  return {
    name: basename(root),
    entries: listFolder(root, (path, name) => name === ".git" || path === destination),
    read: (entries) => Promise.resolve(entries.map(read)),
    sourceOf(folder) {
      const location = join(root, folder);
      if (isPrivate(location)) throw new Error(`it would copy the private folder ${quote(location)}`);
      return { type: "local", location };
    },
  };
}
