import { existsSync } from "node:fs";
import { Failure, quote } from "../../base/errors.ts";
import { realPath } from "../../base/paths.ts";
import type { Bundle, FetchOptions } from "./bundle.ts";
import { folderTree } from "./folder.ts";
import { formatSource, isSameSource, type Source } from "./source.ts";
import { type Offer, offerOf, type Tree } from "./tree.ts";

/** Lists the skills under a folder of the source; by default, the one that the user named. */
type Browse = (within?: string) => Promise<Offer>;

export interface OpenOptions extends FetchOptions {
  destination: string;
  /** Fetch this commit, wherever the ref has moved. */
  commit?: string;
}

/** Opens a source for as long as `use` runs. */
export async function withSource<T>(
  source: Source,
  options: OpenOptions,
  use: (browse: Browse) => Promise<T>,
): Promise<T> {
  const useTree = (tree: Tree, named = ""): Promise<T> =>
    use((within = named) => offerOf(tree, within, options.maxBytes));
  switch (source.type) {
    case "builtin":
      return useTree((await import("./builtin.ts")).builtinTree());
    case "local":
      if (!existsSync(source.location)) throw new Failure("not_found", `No such folder: ${quote(source.location)}`);
      return useTree(folderTree(source.location, realPath(options.destination)));
    case "git":
      return (await import("./git.ts")).withGitTree(source, options.commit, options, useTree);
    case "url": {
      const candidate = await (await import("./web.ts")).webCandidate(source, options);
      return use(() => Promise.resolve({ candidates: [candidate], warnings: [] }));
    }
  }
}

export function nothingOffered(source: Source, { warnings }: Offer): Failure {
  const why = warnings.map(({ path, message }) => `\n  ${path}: ${message}`).join("");
  return new Failure("not_found", `No usable SKILL.md in ${quote(formatSource(source))}${why}`);
}

export interface Refetched {
  bundles: Bundle[];
  /** Why each of the others could not be fetched, by name. */
  failures: Map<string, unknown>;
}

/** Fetches installed skills again, each source once. One that fails stops no other. */
export async function refetch(
  skills: { name: string; source: Source; commit?: string }[],
  options: OpenOptions,
): Promise<Refetched> {
  const bundles = new Map<string, Bundle>();
  const failures = new Map<string, unknown>();
  const groups = Map.groupBy(skills, ({ source, commit }) => [source.type, source.location, source.ref, commit].join());
  for (const group of groups.values()) {
    await withSource(group[0]!.source, { ...options, commit: group[0]!.commit }, async (browse) => {
      for (const { name, source } of group) {
        await bundleAt(browse, source).then(
          (bundle) => bundles.set(name, { ...bundle, name }),
          (error) => failures.set(name, error),
        );
      }
    }).catch((error) => group.forEach(({ name }) => failures.set(name, error)));
    options.signal.throwIfAborted();
  }
  return { bundles: [...bundles.values()], failures };
}

async function bundleAt(browse: Browse, source: Source): Promise<Bundle> {
  const offer = await browse(source.path ?? "");
  const candidate = offer.candidates.find((offered) => isSameSource(offered.source, source));
  if (!candidate) throw nothingOffered(source, offer);
  return { ...candidate, ...await candidate.collect() };
}
