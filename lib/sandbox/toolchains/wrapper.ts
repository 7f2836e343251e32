// A script that stands before a tool on PATH, for what a variable cannot do or what is too slow to do at each start.
// It runs in the sandbox, with no more rights than the tool.
import { dirname } from "node:path";
import { REWRITTEN, type Tool } from "./facts.ts";

export interface Preparation {
  seeds: { how: "link" | "copy"; from: string; to: string }[];
  /** For the tool's eyes alone. */
  variables: Record<string, string>;
  /** The user's cache and the one in use, for a tool with a `record`. */
  moved?: { from: string; to: string };
}

const quoted = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;

/** Its folder leaves PATH first: a version manager's shim may look for the next program of its name. */
const LEAVE_PATH = `own=\${0%/*} rest=:$PATH:
while [ "\${rest#*:"$own":}" != "$rest" ]; do rest=\${rest%%:"$own":*}:\${rest#*:"$own":}; done
rest=\${rest#:}; PATH=\${rest%:}`;

export function wrapperScript({ installs, record }: Tool, { seeds, variables, moved }: Preparation): string {
  const run = '"${0##*/}" "$@"';
  // The programs that a tool runs for the user need their own home.
  const { HOME, ...others } = variables;
  const exporting = ([name, value]: [string, string]): string => `export ${name}=${quoted(value)}`;
  const asks = installs?.map((word) => `*" ${word} "*`).join("|") ?? "*";
  return [
    "#!/bin/sh",
    LEAVE_PATH,
    ...Object.entries(others).map(exporting),
    `case " $* " in ${asks}) ;; *) exec ${run} ;; esac`,
    ...HOME ? [exporting(["HOME", HOME])] : [],
    ...seeds.map(seeding),
    ...record && moved ? [repointing(record, moved), run] : [`exec ${run}`],
    "",
  ].join("\n");
}

/** Once in a run. What fails is only missing from the cache. */
function seeding({ how, from, to }: Preparation["seeds"][number]): string {
  const [source, target] = [quoted(`${from}/.`), quoted(to)];
  const rewritten = REWRITTEN.map((name) => `-name ${quoted(name)}`).join(" -o ");
  const take = how === "copy"
    ? `cp -RPpn ${source} ${target}`
    : `cp -Rsn ${source} ${target}; find ${target} -type l \\( ${rewritten} \\) -delete`;
  return `{ mkdir -p ${quoted(dirname(to))} && mkdir ${quoted(`${to}.seeded`)} && { ${take}; }; } 2>/dev/null`;
}

/**
 * The tool refuses a project that notes another cache than the one in use. So the note names ours while the tool runs,
 * and the user's afterwards. One that a killed run left naming its own is mended too.
 */
function repointing(
  { file, key }: NonNullable<Tool["record"]>,
  { from, to }: NonNullable<Preparation["moved"]>,
): string {
  return `noted() {
  note=$PWD; while [ -n "$note" ] && [ ! -f "$note/${file}" ]; do note=\${note%/*}; done
  note=$note/${file}
  [ -w "$note" ] && sed -n 's|^ *"*${key}"*: *"*\\(/.*\\)/v[0-9]*"*,*$|\\1|p' "$note"
}
repoint() {
  old=$(noted) && [ -n "$old" ] && [ "$old" != "$1" ] && noted >/dev/null && text=$(cat "$note") &&
    printf '%s\\n' "\${text%%"$old"*}$1\${text#*"$old"}" >"$note"
}
usual=$(noted)
case $usual in "" | */mistermorph-*) usual=${quoted(from)} ;; esac
trap 'repoint "$usual"' EXIT
trap 'exit 143' HUP INT TERM
repoint ${quoted(to)}`;
}
