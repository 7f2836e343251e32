import { cString, openLibc } from "../../runtime/libc.ts";

/** Moves `staged` to `folders/name` under `root`, making folders and following no link, whatever else is running. */
export function move(staged: string, root: string, name: string, folders: string[]): void {
  const libc = openLibc("chdir", "mkdir", "getcwd", "rename");
  const buffer = new Uint8Array(4096);
  let expected = "";
  for (const folder of [root, ...folders]) {
    expected = expected ? `${expected.replace(/\/$/, "")}/${folder}` : folder;
    libc.call("mkdir", cString(folder), 0o777);
    libc.call("chdir", cString(folder));
    libc.call("getcwd", buffer.fill(0), buffer.length);
    if (new TextDecoder().decode(buffer.subarray(0, buffer.indexOf(0))) !== expected) {
      throw new Error(`${JSON.stringify(expected)} is not a folder that can be entered`);
    }
  }
  const result = libc.call("rename", cString(staged), cString(name));
  if (result < 0) throw new Error(`renaming failed with error ${-result}`);
}

export function link(target: string, path: string): void {
  const result = openLibc("symlink").call("symlink", cString(target), cString(path));
  if (result < 0) throw new Error(`linking failed with error ${-result}`);
}
