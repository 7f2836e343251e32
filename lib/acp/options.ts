import { quote, UsageError } from "../base/errors.ts";
import { suggest } from "../base/spelling.ts";
import type { Connection } from "./connection.ts";
import type { Dialect, Options } from "./dialect.ts";
import type { Message } from "./link.ts";
import { fieldsOf, itemsOf, wordOf } from "./fields.ts";

export interface WantedOptions {
  /** From the profile and the flags. */
  chosen: Options;
  /** The keys of `chosen` that came from flags: dropping one in silence would ignore an order. */
  insisted: string[];
  /** Where `chosen` says nothing, the first of these values that the agent offers. */
  defaults: Record<string, string[]>;
  /** In place of a chosen value, the first of these that the agent offers. */
  instead: Record<string, Record<string, string[]>>;
}

/** One thing that can be set, whichever of the protocol's three ways the agent offers it by. */
interface Setting {
  id: string;
  category?: unknown;
  /** Absent where the agent lists none, and takes any. */
  values?: string[];
  isBoolean?: boolean;
  request(value: unknown): [method: string, params: object];
}

/** Sets the options that the agent declared in `session`, its reply to `session/new`, `resume` or `load`. */
export async function applyOptions(
  connection: Connection,
  session: Message,
  wanted: WantedOptions,
  dialect: Dialect,
  signal: AbortSignal,
): Promise<void> {
  let settings = settingsOf(session);
  const done = new Set<string>();
  const set = async (setting: Setting, given: unknown): Promise<void> => {
    const [method, params] = setting.request(valueFor(setting, given, dialect, wanted));
    const reply = await connection.request(method, { sessionId: connection.sessionId, ...params }, signal);
    if (itemsOf(reply.configOptions).length > 0) settings = settingsOf({ ...session, ...reply });
    done.add(setting.id);
  };
  // The model goes first, because it decides which other options there are.
  for (const [key, given] of Object.entries({ model: undefined, ...wanted.chosen })) {
    if (given === undefined || given === null) continue;
    const setting = findSetting(settings, key, dialect);
    if (setting) await set(setting, given);
    else if (wanted.insisted.includes(key)) refuseUndeclared(key, settings, dialect);
  }
  for (const [key, candidates] of Object.entries(wanted.defaults)) {
    const setting = findSetting(settings, key, dialect);
    const value = candidates.find((candidate) => setting?.values?.includes(candidate));
    if (value !== undefined && !done.has(setting!.id)) await set(setting!, value);
  }
}

function findSetting(settings: Setting[], key: string, dialect: Dialect): Setting | undefined {
  return settings.find(({ id }) => id === key) ??
    settings.find(({ id, category }) => id === dialect.renamed?.[key] || category === key);
}

/** An agent that declares nothing may still read `_meta`, where every option goes too. */
function refuseUndeclared(key: string, settings: Setting[], dialect: Dialect): void {
  if (dialect.metaOptions?.includes(key) || (settings.length === 0 && key !== "model")) return;
  const ids = settings.map(({ id }) => id);
  throw new UsageError(`The agent has no option ${quote(key)}: ${ids.length ? suggest(key, ids) : "it offers none"}`);
}

function valueFor(setting: Setting, given: unknown, dialect: Dialect, { instead }: WantedOptions): unknown {
  const { id, values, isBoolean } = setting;
  if (!values) return given;
  const offered = (text: unknown): string | undefined => values.find((value) => value === String(text));
  const switched = typeof given === "boolean" || isBoolean ? SWITCH_WORDS.get(String(given)) : undefined;
  const candidates = [instead[id]?.[String(given)] ?? [], given, dialect.values?.[id]?.[String(given)], switched]
    .flat();
  const value = candidates.map(offered).find((value) => value !== undefined);
  if (value === undefined) {
    throw new UsageError(`The agent does not offer ${quote(given)} for ${quote(id)}. It offers: ${values.join(", ")}`);
  }
  return isBoolean ? value === "true" : value;
}

/** Agents spell a switch either way. */
const SWITCH_WORDS = new Map([["true", "on"], ["false", "off"], ["on", "true"], ["off", "false"]]);

function settingsOf(session: Message): Setting[] {
  const declared = itemsOf(session.configOptions).map(configOption);
  const older = [
    olderSetting("mode", fieldsOf(session.modes).availableModes, "id"),
    olderSetting("model", fieldsOf(session.models).availableModels, "modelId"),
  ];
  const isDeclared = (id: string): boolean => declared.some((setting) => setting.id === id || setting.category === id);
  return [...declared, ...older.filter(({ id, values }) => values?.length && !isDeclared(id))];
}

function configOption({ id, category, type, options }: Message): Setting {
  // Choices may stand in groups.
  const listed = itemsOf(options).flatMap((choice) => choice.options ? itemsOf(choice.options) : [choice]);
  const isBoolean = type === "boolean";
  return {
    id: wordOf(id),
    category,
    isBoolean,
    values: isBoolean ? ["true", "false"] : listed.length ? listed.map(({ value }) => wordOf(value)) : undefined,
    request: (
      value,
    ) => ["session/set_config_option", { configId: id, value, ...typeof value === "boolean" && { type: "boolean" } }],
  };
}

function olderSetting(id: string, choices: unknown, idField: string): Setting {
  return {
    id,
    values: itemsOf(choices).map((choice) => wordOf(choice[idField])),
    request: (value) => [`session/set_${id}`, { [`${id}Id`]: value }],
  };
}
