import { existsSync } from "node:fs";
import { Failure, quote } from "../../base/errors.ts";
import { realPath } from "../../base/paths.ts";
import { foldName } from "../skill.ts";
import type { Candidate, FetchOptions } from "./bundle.ts";
import { folderTree } from "./folder.ts";
import type { Nesting } from "./layout.ts";
import type { Fetched } from "./refs.ts";
import { formatSource, type NamedSource, type Source } from "./source.ts";
import { type Offer, offerOf, type Tree } from "./tree.ts";

/** Lists the skills under a folder of the source. */
export type Browse = (within?: string, isPart?: Nesting["isPart"]) => Promise<Offer>;

export interface OpenOptions extends FetchOptions {
  destination: string;
  /** Fetch this commit, wherever the ref has moved. */
  commit?: string;
}

/** Opens a source for as long as `use` runs. */
export async function withSource<T>(
  source: NamedSource,
  options: OpenOptions,
  use: (browse: Browse, fetched?: Fetched) => Promise<T>,
): Promise<T> {
  const useTree = (tree: Tree, fetched?: Fetched): Promise<T> =>
    use((within = "", isPart) => offerOf(tree, within, options.maxBytes, isPart), fetched);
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

/** Opens a source, and gives `use` the skills that the user's words name in it: one at least. */
export function withOffer<T>(source: NamedSource, options: OpenOptions, use: (offer: Offer) => Promise<T>): Promise<T> {
  return withSource(source, options, async (browse, fetched) => {
    const { candidates, warnings } = await browse(fetched?.path);
    const { missingRef, ref, path } = fetched ?? {};
    if (candidates.length === 0) throw nothingOffered({ ...source, ref, path }, warnings);
    if (missingRef && source.refMayBe === "anchor") {
      const message =
        "No branch or tag has this name, so it is taken for a page's anchor, and the default branch is used";
      warnings.push({ path: `#${source.ref}`, message });
    }
    const word = missingRef && source.refMayBe === "skill" ? source.ref : source.skill;
    if (word === undefined) return use({ candidates, warnings });
    const named = candidateNamed(candidates, word);
    if (named) return use({ candidates: [named], warnings });
    const why = `${missingRef ? `${missingRef}, and ` : ""}no skill is named ${quote(word)}`;
    const names = candidates.map(({ name }) => name).join(", ");
    throw new Failure("not_found", `Cannot install from ${quote(source.location)}: ${why}; the source has ${names}`);
  });
}

/** By its name, or else by its folder. */
export function candidateNamed(candidates: Candidate[], word: string): Candidate | undefined {
  return candidates.find(({ name }) => foldName(name) === foldName(word.replaceAll(/[ :]/g, "-"))) ??
    candidates.find(({ source }) => `/${source.path ?? source.location}`.endsWith(`/${word}`));
}

export function nothingOffered(source: Source, warnings: Offer["warnings"]): Failure {
  const why = warnings.map(({ path, message }) => `\n  ${path}: ${message}`).join("");
  return new Failure("not_found", `No usable SKILL.md in ${quote(formatSource(source))}${why}`);
}
