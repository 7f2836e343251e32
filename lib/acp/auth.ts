import type { Message } from "./link.ts";
import { itemsOf, wordOf } from "./updates.ts";

/**
 * Methods that need nobody, each with the variables of which one must be set. Trying one without its key is not
 * harmless: Gemini then deletes the user's Google login.
 */
const KEY_METHODS = new Map([
  ["api-key", ["CODEX_API_KEY", "OPENAI_API_KEY"]],
  ["codex-api-key", ["CODEX_API_KEY"]],
  ["openai-api-key", ["OPENAI_API_KEY"]],
  ["gemini-api-key", ["GEMINI_API_KEY"]],
  ["vertex-ai", ["GOOGLE_GENAI_USE_VERTEXAI"]],
]);
/** Takes up the login that `agent login` stored, or the key that the agent was started with. */
const CURSOR_METHOD = "cursor_login";

/** The first offered method that is known to work with no person at hand. */
export function unattendedMethod(authMethods: unknown, isSet: (variable: string) => boolean): string | undefined {
  const isUnattended = ({ id, type, vars }: Message): boolean => {
    if (type === "env_var") return itemsOf(vars).every(({ name, optional }) => optional || isSet(wordOf(name)));
    if (type === "terminal") return false;
    return id === CURSOR_METHOD || Boolean(KEY_METHODS.get(wordOf(id))?.some(isSet));
  };
  const id = itemsOf(authMethods).find(isUnattended)?.id;
  return typeof id === "string" ? id : undefined;
}
