import { existsSync } from "node:fs";
import { quote, UsageError } from "../base/errors.ts";
import { isRecord } from "../base/records.ts";
import { MIB, readUserFile } from "../base/text.ts";
import { configFile } from "./file.ts";
import { applyOverrides } from "./overrides.ts";
import { type Config, configSchema, isSecretKey } from "./schema.ts";
import { strayKeys } from "./stray_keys.ts";
import { formatKey, invalid, type KeyPath, validate, valueAt } from "./validate.ts";
import { expandTree, failOnUse, removeValue } from "./variables.ts";

const MAX_CONFIG_BYTES = 4 * MIB;

/** Loads the file that `flag` names, else `MISTER_MORPH_CONFIG`, else the default one, which may be missing. */
export async function loadConfig(flag?: string): Promise<Config> {
  const { path, named } = configFile(flag);
  const tree = named || existsSync(path) ? await readTree(path) : {};
  const { expanded, unset: unsetInFile } = expandTree(tree, `config ${quote(path)}`, isSecretKey);
  const strays = strayKeys(configSchema, expanded);
  if (strays.problems.length) throw invalid(`config ${quote(path)}`, strays.problems);
  const before = structuredClone(expanded);
  const overrides = applyOverrides(expanded as Record<string, unknown>, configSchema);
  const unset = unsetInFile.filter(({ path }) => valueAt(expanded, path) === valueAt(before, path));
  // An override is taken as it stands, but a reference to the keyring must not pass for its value.
  const isPlain = (at: KeyPath): boolean => isSecretKey(at) || !String(valueAt(expanded, at)).includes("${secret:");
  if (overrides.length) unset.push(...expandTree(expanded, "the environment", isPlain).unset);
  if (unset.length) {
    const folded = (path: KeyPath): string => formatKey(path).toLowerCase();
    const rejected = configSchema.safeParse(expanded).error?.issues.map((issue) => folded(issue.path)) ?? [];
    for (const { path } of unset) if (rejected.includes(folded(path))) removeValue(expanded, path);
  }
  const source = `config ${quote(path)}${overrides.length ? ` with ${overrides.join(", ")}` : ""}`;
  const config = Object.assign(validate(configSchema, expanded, source), { file: path, warnings: strays.warnings });
  failOnUse(config, unset);
  return config;
}

async function readTree(path: string): Promise<Record<string, unknown>> {
  const text = readUserFile(path, "config", MAX_CONFIG_BYTES);
  const { parseYaml, YamlError } = await import("../base/yaml.ts");
  try {
    const tree = parseYaml(text) ?? {};
    if (isRecord(tree)) return tree;
    throw new YamlError("expected keys with values, such as `timeout: 10m`", 1);
  } catch (cause) {
    if (!(cause instanceof YamlError)) throw cause;
    throw new UsageError(`Invalid config ${quote(path)}, line ${cause.line}: ${cause.message}`, { cause });
  }
}
