import { foldName } from "../skill.ts";
import type { Bundle, Candidate } from "../sources/bundle.ts";
import { isSample } from "../sources/layout.ts";
import { type Browse, nothingOffered, type OpenOptions, withSource } from "../sources/open.ts";
import { isSameSource } from "../sources/source.ts";
import type { Offer } from "../sources/tree.ts";
import { withLockedEnds } from "./line_ends.ts";
import type { LockedSkill } from "./lock_file.ts";

export interface Refetched {
  bundles: Bundle[];
  /** Why each of the others could not be fetched, by name. */
  failures: Map<string, unknown>;
}

/** Fetches installed skills again, each source once, at its `commit` if it has one. One that fails stops no other. */
export async function refetch(skills: LockedSkill[], options: OpenOptions): Promise<Refetched> {
  const bundles = new Map<string, Bundle>();
  const failures = new Map<string, unknown>();
  const groups = Map.groupBy(skills, ({ source, commit }) => [source.type, source.location, source.ref, commit].join());
  for (const group of groups.values()) {
    await withSource(group[0]!.source, { ...options, commit: group[0]!.commit }, async (browse) => {
      let all: Promise<Offer> | undefined;
      for (const skill of group) {
        await locate(skill, browse, () => all ??= browse()).then((found) => bundleOf(skill, found)).then(
          (bundle) => bundles.set(skill.name, bundle),
          (error) => failures.set(skill.name, error),
        );
      }
    }).catch((error) => group.forEach(({ name }) => failures.set(name, error)));
    options.signal.throwIfAborted();
  }
  return { bundles: [...bundles.values()], failures };
}

/** The skill in its locked folder, or where it has moved to in its repository. A sample of its name is not a move. */
async function locate(skill: LockedSkill, browse: Browse, browseAll: () => Promise<Offer>): Promise<Candidate> {
  const { source, commit, files } = skill;
  const path = source.path ?? "";
  const offerAt = (folder: string): Promise<Offer> =>
    browse(
      folder,
      (inner) => Object.keys(files).some((file) => (folder ? `${folder}/${file}` : file).startsWith(inner)),
    );
  const hasName = ({ name }: Candidate): boolean => foldName(name) === foldName(skill.name);
  const { candidates, warnings } = await offerAt(path);
  const there = candidates.find((found) => isSameSource(found.source, source) && (found.source.path ?? "") === path);
  if (source.type === "git" && !commit && !(there && hasName(there))) {
    const moved = (await browseAll()).candidates.find(hasName)?.source.path;
    const isMove = moved !== undefined && (isSample(path) || !isSample(moved));
    const found = isMove && (await offerAt(moved)).candidates.find(hasName);
    if (found) return found;
  }
  if (!there) throw nothingOffered(source, warnings);
  return there;
}

async function bundleOf(
  { name, source, files: hashes }: LockedSkill,
  { collect, ...found }: Candidate,
): Promise<Bundle> {
  const { files, risks } = await collect();
  // A folder may be in the same checkout as the lock file.
  if (source.type === "local") files.forEach((file, path) => files.set(path, withLockedEnds(file, hashes[path])));
  return { ...found, name, files, risks };
}
