import process from "node:process";
import type { Layout } from "../layout.ts";
import { ancestorsOf, statOf } from "../links.ts";

/** Whether we are root and need its right to other users' files, as in a container that mounts a user's checkout. */
export function usesOthersFiles({ roots }: Layout): boolean {
  if (process.getuid?.() !== 0) return false;
  const isClosed = (folder: string): boolean => !!statOf(folder)?.uid && !(statOf(folder)!.mode & 0o001);
  return roots.some((root) => statOf(root)?.uid || ancestorsOf(root).some(isClosed));
}
