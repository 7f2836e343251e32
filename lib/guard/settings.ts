// Which changes to a repository's config stay, whoever made them: those that can run no program, load no file, and
// send nothing to a place other than the one that the user names. The texts are read byte for byte, as Latin-1.
import { Buffer } from "node:buffer";
import { quote } from "../base/errors.ts";
import { INCLUDE } from "../git/config.ts";
import { parseConfig, type Setting, withSettings } from "../git/config_syntax.ts";
import { localPathOf, startingAt } from "../git/layout.ts";
import { isInsideAny, trace } from "../sandbox/links.ts";

/** Keys that may be set, changed and removed at will. `*` stands for a name, such as a branch's. */
const FREE = keys(`
  user.name user.email init.defaultbranch lfs.repositoryformatversion extensions.worktreeconfig index.sparse
  core.filemode core.autocrlf core.eol core.safecrlf core.quotepath core.whitespace core.abbrev core.longpaths
  core.precomposeunicode core.logallrefupdates core.untrackedcache core.sparsecheckout core.sparsecheckoutcone
  push.default push.autosetupremote push.followtags pull.rebase pull.ff fetch.prune gc.auto maintenance.auto
  merge.ff merge.conflictstyle merge.log rebase.autostash rebase.autosquash rebase.updaterefs commit.verbose
  diff.algorithm diff.renames diff.colormoved status.short status.branch log.date log.decorate tag.sort
  color.* advice.* rerere.* column.* branch.autosetupmerge branch.autosetuprebase branch.sort
  branch.*.merge branch.*.rebase branch.*.description branch.*.vscode-merge-base branch.*.gh-merge-base
  remote.*.fetch remote.*.tagopt remote.*.prune remote.*.gh-resolved remote.*.promisor remote.*.partialclonefilter
  submodule.active submodule.recurse submodule.*.active submodule.*.branch`);
/** What `git init` writes. In a repository that exists, a change to these would make git misread it. */
const FOUNDING = keys(`
  core.repositoryformatversion core.bare core.ignorecase core.symlinks
  extensions.objectformat extensions.refstorage extensions.relativeworktrees`);
/** Ssh may hand the name of a host or user to a shell. */
const NETWORK_URL = /^(https?:\/\/|(ssh|git):\/\/[\w[][\w.@:[\]-]*\/|\w[\w.@-]*:(?!:|\/\/))/;
/** Git takes a URL, too, for the name of a remote. */
const NEW_URL = /^(remote\.[^:]+|submodule\.(?!.*\.\.\/).+)\.url$/s;
const UPSTREAM = /^branch\..+\.remote$/;

export interface Repository {
  gitFolder: string;
  /** Where git may run in it, which is where the path of a remote starts. */
  tops: string[];
  /** The folders that the run can write. */
  roots: string[];
  isNew?: boolean;
}

type Values = Map<string, string[]>;

/** `before` with only the harmless changes, and the keys of the others. Nothing if all of `after` can stay. */
export function withoutHarm(
  before: string,
  after: string,
  repository: Repository,
): { text: string; keys: string[] } | undefined {
  if (before === after) return undefined;
  const [was, is] = [parseConfig(before), parseConfig(after)];
  if (!was.isWhole || !is.isWhole) return { text: before, keys: [] };
  const [old, changes] = [valuesByKey(was.settings), changesBetween(was.settings, is.settings)];
  const sections = new Set(is.settings.map(({ key }) => sectionOf(key)));
  const harmless = new Map([...changes].filter(([key, values]) => {
    const isDropped = /^(remote|branch|submodule)\..+\./s.test(key) && !sections.has(sectionOf(key));
    return isDropped || isHarmless(key, values, old.has(key), repository);
  }));
  // Git takes a name that no remote has for a URL or a path.
  const kept = new Map([...old, ...harmless]);
  for (const [key, values] of harmless) {
    if (UPSTREAM.test(key) && !values.every((name) => name === "." || urlsOf(name, kept))) harmless.delete(key);
  }
  const keys = [...changes.keys()].filter((key) => !harmless.has(key));
  // Whether a setting comes before or after an included file decides which of them counts.
  const orderOf = (settings: Setting[]): string =>
    String(settings.map(({ key }) => key).filter((key) => !changes.has(key)));
  const isReordered = was.settings.some(({ key }) => INCLUDE.test(key)) &&
    orderOf(was.settings) !== orderOf(is.settings);
  return keys.length || isReordered ? { text: withSettings(before, harmless), keys: keys.map(forMessage) } : undefined;
}

/** Describes each upstream that now leads to another place. A remote that was only renamed does not. */
export function movedUpstreams(before: string, after: string): string[] {
  const [was, is] = [valuesByKey(parseConfig(before).settings), valuesByKey(parseConfig(after).settings)];
  return [...was].filter(([key]) => UPSTREAM.test(key)).flatMap(([key, values]) => {
    const [from, to] = [values.at(-1)!, is.get(key)?.at(-1)];
    if (to === undefined || to === from || (urlsOf(from, was) ?? from) === urlsOf(to, is)) return [];
    return `${forMessage(key)} from ${quote(forMessage(from))} to ${quote(forMessage(to))}`;
  });
}

function urlsOf(remote: string, values: Values): string | undefined {
  return values.get(`remote.${remote}.url`)?.join("\n") || undefined;
}

/** `before`, with what the user changed since the run left the file as `atEnd`. What the run set is never taken along. */
export function withLaterChanges(before: string, atEnd: string, now: string): string {
  const [was, left, is] = [before, atEnd, now].map(parseConfig);
  if (!left!.isWhole || !is!.isWhole) return before;
  // Renaming a remote or a branch moves its settings to other keys.
  const marksOf = (key: string, values: string[]): string[] =>
    values.map((value) => `${key.replace(/\..*\./s, ".")}=${value}`);
  const planted = new Set([...changesBetween(was!.settings, left!.settings)].flatMap((change) => marksOf(...change)));
  const later = [...changesBetween(left!.settings, is!.settings)];
  return withSettings(before, new Map(later.filter((change) => !marksOf(...change).some((mark) => planted.has(mark)))));
}

function isHarmless(key: string, values: string[], wasSet: boolean, repository: Repository): boolean {
  if (FREE.test(key) || UPSTREAM.test(key)) return true;
  if (/^submodule\..+\.update$/.test(key)) return values.every((value) => /^(checkout|rebase|merge|none)$/.test(value));
  // Git sets and removes it as a submodule comes and goes.
  if (key === "core.worktree") {
    return values.every((value) => !wasSet && isSubmodulesTop(value, repository)) &&
      repository.gitFolder.includes("/modules/");
  }
  if (wasSet) return false;
  if (NEW_URL.test(key)) return values.every((value) => isPlainRemote(value, repository));
  return !!repository.isNew && FOUNDING.test(key);
}

function isSubmodulesTop(value: string, { gitFolder, roots }: Repository): boolean {
  const path = startingAt(gitFolder, asText(value));
  const { real } = trace(path);
  return isTraceable(path) && isInsideAny(real, roots) && !`${real}/`.includes("/.git/");
}

/** A remote in the roots is guarded as any repository is, so it must be where we take it to be. */
function isPlainRemote(url: string, { tops }: Repository): boolean {
  if (NETWORK_URL.test(url)) return true;
  return /^(file:\/\/\/[^%]*|[\w./][^:]*)$/.test(url) && tops.every((top) => {
    const path = localPathOf(asText(url), top)!;
    return [path, `${path}.git`, `${path}/.git`].every(isTraceable);
  });
}

/** We cannot follow a name that is not UTF-8, and a path through /proc or /dev means another place for each process. */
function isTraceable(path: string): boolean {
  const steps = [path, ...trace(path).links.map(({ target }) => target)];
  return !steps.some((step) => /\uFFFD|(^|[/.]\/|^\/)(proc|dev(?!\/shm\/))(\/|$)/.test(step));
}

function valuesByKey(settings: Setting[]): Values {
  return new Map(
    [...Map.groupBy(settings, ({ key }) => key)].map(([key, all]) => [key, all.map(({ value }) => value)]),
  );
}

/** The new values of each key that differs. */
function changesBetween(before: Setting[], after: Setting[]): Values {
  const [was, is] = [valuesByKey(before), valuesByKey(after)];
  const differing = [...new Set([...is.keys(), ...was.keys()])].filter((key) =>
    JSON.stringify(was.get(key)) !== JSON.stringify(is.get(key))
  );
  return new Map(differing.map((key) => [key, is.get(key) ?? []]));
}

const sectionOf = (key: string): string => key.slice(0, key.lastIndexOf("."));
const asText = (bytes: string): string => Buffer.from(bytes, "latin1").toString();
/** A URL in a key may hold a password. */
const forMessage = (key: string): string => asText(key).replace(/\/\/[^/]*@/, "//");

function keys(list: string): RegExp {
  return new RegExp(`^(${list.trim().replaceAll(".", "\\.").replaceAll("*", ".+").split(/\s+/).join("|")})$`);
}
