import type { Extension } from "./dialect.ts";
import { itemsOf, wordOf } from "./fields.ts";
import type { Message } from "./link.ts";

/** The first offered method that is known to work with no person at hand. Trying any other may end a login. */
export function unattendedMethod(
  authMethods: unknown,
  extensions: Extension[],
  isSet: (variable: string) => boolean,
): string | undefined {
  const known = new Map(extensions.flatMap(({ unattendedSignIn = {} }) => Object.entries(unattendedSignIn)));
  const isUnattended = ({ id, type, vars }: Message): boolean => {
    if (type === "env_var") return itemsOf(vars).every(({ name, optional }) => optional || isSet(wordOf(name)));
    const variables = type === "terminal" ? undefined : known.get(wordOf(id));
    return variables?.length === 0 || Boolean(variables?.some(isSet));
  };
  const id = itemsOf(authMethods).find(isUnattended)?.id;
  return typeof id === "string" ? id : undefined;
}
