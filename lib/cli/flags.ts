import type * as z from "zod";
import { type Key, keysOf, spelledWith } from "../task/keys.ts";
import { type Command, InvalidArgumentError, Option } from "./command.ts";

/** Gives a command a flag for each key but those `without`. Its options are then what the schema parses to. */
export function withFlags<Schema extends z.ZodObject>(
  command: Command,
  schema: Schema,
  { without = [], required = [] }: { without?: (keyof z.output<Schema>)[]; required?: (keyof z.output<Schema>)[] } = {},
): Command<[], z.output<Schema>> {
  for (const key of keysOf(schema)) {
    if (key.isFieldOnly || without.includes(key.name)) continue;
    command.addOption(flagOf(key).makeOptionMandatory(required.includes(key.name)));
  }
  return command as unknown as Command<[], z.output<Schema>>;
}

function flagOf({ name, schema, short, value, help, choices, isList, fromText }: Key): Option<string> {
  const usage = `${short ? `-${short}, ` : ""}--${spelledWith("-", name)}${value ? ` <${value}>` : ""}`;
  const flag = new Option<string>(usage, isList ? `${help} (repeatable)` : help);
  if (choices) flag.choices(choices);
  else if (value) {
    flag.argParser((text, earlier: unknown) => {
      const { data, error } = schema.safeParse(isList ? [earlier ?? [], text].flat() : fromText?.(text) ?? text);
      if (error) throw new InvalidArgumentError(error.issues[0]!.message);
      return data;
    });
  }
  return flag;
}
