import { isDeepStrictEqual } from "node:util";
import { writeFileAtomically } from "../base/atomic_write.ts";
import { hasCode, messageOf } from "../base/errors.ts";
import { isRecord } from "../base/records.ts";
import { readConfined } from "./files.ts";
import { readSmallFile, trace } from "./links.ts";
import type { Denial } from "./sandbox.ts";
import { replaceWithoutLinks } from "./without_links.ts";

const MAX_LOGIN_BYTES = 1024 * 1024;
/** Keys that say what kind of login it is or where it goes. Some kinds run a command, or load settings from a URL. */
const FIXED_KEY = /^(type|auth_mode)$|key$|ur[il]$|endpoint|command|executable/i;

/**
 * Copies the user's login to `copy`, inside the agent-writable `home`. The result brings the two in step, in whichever
 * direction a token was refreshed, and gives the reason if the agent's version was not taken.
 */
export function shareLogin(original: string, copy: string, home: string): () => Denial | undefined {
  const policy = { cwd: home, readRoots: [], writeRoots: [home], denyPaths: [] };
  const refusal = (reason: string): Denial => ({ action: "write", target: original, reason });
  let users = readSmallFile(original);
  if (!users) return () => undefined;
  let [agents, denial] = [users, undefined as Denial | undefined];
  replaceWithoutLinks(copy, home, users, { mode: 0o600 });
  return () => {
    try {
      const current = readSmallFile(original);
      if (current !== users) {
        if (parse(current)) replaceWithoutLinks(copy, home, agents = users = current, { contested: true, mode: 0o600 });
        return;
      }
      const latest = new TextDecoder().decode(readConfined(policy, copy, MAX_LOGIN_BYTES));
      if (latest === agents) return denial;
      const [before, after] = [parse(users), parse(latest)];
      const merged = withFreshTokens(before, after);
      const isWhole = isDeepStrictEqual(merged, after);
      if (!isDeepStrictEqual(merged, before)) {
        const text = isWhole ? latest : JSON.stringify(merged, null, 2);
        writeFileAtomically(trace(original).real, text, 0o600);
        users = text;
      }
      agents = latest;
      return denial = isWhole
        ? undefined
        : refusal("the agent changed more than the login's tokens; only those are kept");
    } catch (error) {
      if (!hasCode(error, "ENOENT")) return refusal(`the agent's login was not saved: ${messageOf(error)}`);
    }
  };
}

/** Nothing for a file that is half written. */
function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The same login, with the tokens of `after`: no account is added, removed or emptied, and none changes kind. */
function withFreshTokens(before: unknown, after: unknown): unknown {
  if (!isRecord(before) || !isRecord(after)) return before;
  const keys = Object.keys({ ...before, ...after });
  if (keys.some((key) => FIXED_KEY.test(key) && before[key] && before[key] !== after[key])) return before;
  return Object.fromEntries(keys.flatMap((key) => {
    const [was, is] = [before[key], after[key]];
    const isTaken = FIXED_KEY.test(key) ? is === null : !isRecord(is) && (is || !was);
    const value = isRecord(was) ? withFreshTokens(was, is) : isTaken ? is : was;
    return value === undefined ? [] : [[key, value]];
  }));
}
