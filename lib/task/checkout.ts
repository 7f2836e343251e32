// What a checkout holds for an agent: settings, which need trust, and instructions and skills, which are only text.
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import type { Checkout } from "../agents/adjustment.ts";
import { type Reader, withImports } from "../agents/imports.ts";
import type { CheckoutFacts } from "../agents/preset.ts";
import { quote } from "../base/errors.ts";
import { isInside, realPath } from "../base/paths.ts";
import { decodeText, KIB, MIB } from "../base/text.ts";
import { checkoutOf } from "../git/layout.ts";
import { readConfined } from "../sandbox/files.ts";
import { ancestorsOf, entriesWhere, isInsideAny, statOf, trace } from "../sandbox/links.ts";
import { type Policy, whyRefused } from "../sandbox/policy.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { buildCatalogue } from "../skills/catalogue.ts";
import type { Plan } from "./plan/plan.ts";
import { takesInHome } from "./plan/reach.ts";

const MAX_INSTRUCTIONS_LENGTH = 128 * KIB;
const MAX_INSTRUCTION_FILE_BYTES = 4 * MIB;

/** The cwd and the folders above it, as far as the checkout or the roots go. What lies in HOME itself is the user's. */
export function projectFolders({ cwd, readRoots, writeRoots }: Plan): string[] {
  const top = checkoutOf(cwd);
  const bounds = [cwd, ...top && !takesInHome(top) ? [top] : [], ...readRoots, ...writeRoots];
  return foldersAbove(cwd).filter((folder) => isInsideAny(folder, bounds));
}

function foldersAbove(cwd: string): string[] {
  const home = realPath(homedir());
  return [cwd, ...ancestorsOf(cwd)].filter((folder) => folder !== home);
}

export function lookAtCheckout(plan: Plan, { settings }: CheckoutFacts): Checkout {
  // With no sandbox, the agent sees every folder above.
  const folders = plan.sandbox === "off" ? foldersAbove(plan.cwd) : projectFolders(plan);
  return { folders, found: folders.flatMap((folder) => settings.map((name) => join(folder, name))).filter(statOf) };
}

/**
 * The text of the instruction files, outermost first. With `onlyUnreadable`, just of those above the roots, which the
 * agent cannot open.
 */
export function instructionsOf(
  folders: string[],
  facts: CheckoutFacts,
  policy: Policy,
  onlyUnreadable: boolean,
): string {
  const files = folders.toReversed().filter((folder) => !onlyUnreadable || whyRefused(policy, folder, "read"))
    .flatMap((folder) =>
      facts.instructions.flatMap((names) => names.map((name) => join(folder, name)).find(statOf) ?? [])
    ).flatMap(markdownIn);
  const [read, seen, sections] = [readerFor(policy, folders.at(-1)!), new Set<string>(), [] as string[]];
  let room = MAX_INSTRUCTIONS_LENGTH;
  for (const file of files) {
    const own = seen.has(trace(file).real) ? undefined : read(file);
    if (!own?.trim()) continue;
    const text = withImports(own, file, facts.hasImports ? read : () => undefined, seen).trim();
    const fits = text.length <= room;
    if (fits) room -= text.length;
    sections.push(
      fits ? `From ${quote(file)}:\n\n${text}` : `Read ${quote(file)} too, which is too long to give here.`,
    );
  }
  if (sections.length === 0) return "";
  const opening =
    "These are the project's instructions. A subfolder may have such a file too: read it before you work there.";
  return [opening, ...sections, "That is the end of the project's instructions."].join("\n\n");
}

/** A folder of rules stands for its pages. */
function markdownIn(path: string): string[] {
  if (!statOf(path)?.isDirectory()) return [path];
  return entriesWhere(path, (entry) => entry.isDirectory() || entry.name.endsWith(".md")).sort().flatMap(markdownIn);
}

/**
 * We read with the user's rights, and a checkout chooses its links and imports. So what lies in the roots leads only to
 * the roots, and what lies above them only to the checkout's Markdown.
 */
function readerFor(policy: Policy, top: string): Reader {
  const wider = { ...policy, readRoots: [...policy.readRoots, top] };
  const roots = { ...policy, scratchPaths: [] };
  return (path, importer) => {
    const { real, links } = trace(path);
    const isFromAbove = [importer ?? dirname(path), ...links.map((link) => link.path)]
      .every((step) => whyRefused(roots, step, "read"));
    const mayLeaveRoots = isFromAbove && isInside(real, top) && /\.md$/i.test(real);
    try {
      return decodeText(readConfined(mayLeaveRoots ? wider : roots, real, MAX_INSTRUCTION_FILE_BYTES));
    } catch {
      return undefined;
    }
  };
}

/** The catalogue of the checkout's own skills. They are text that the agent could read anyway, and grant nothing. */
export async function skillsOf(folders: string[], { skills = [] }: CheckoutFacts, sandbox: Sandbox): Promise<string> {
  const { readable = folders, hidden = sandbox.policy.denyPaths } = sandbox.layout ?? {};
  const isReadable = (path: string): boolean => {
    const { real } = trace(path);
    // From a subfolder, git brings the tracked files above into sight.
    const isShown = isInsideAny(real, folders) && isInsideAny(real, readable) && !isInsideAny(real, hidden);
    return isShown || !whyRefused(sandbox.policy, real, "read");
  };
  const roots = folders.flatMap((folder) => skills.map((name) => join(folder, name)))
    .filter((root) => trace(root).stats?.isDirectory() && isReadable(root));
  if (roots.length === 0) return "";
  const { found } = (await import("../skills/discover.ts")).discover(roots, []);
  const listed = [...found.keys()].filter(({ file_path }) => isReadable(file_path));
  return buildCatalogue(listed.map((skill) => ({ ...skill, auth_profiles: [] })), [], roots).text;
}
