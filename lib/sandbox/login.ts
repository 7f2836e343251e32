import { writeFileAtomically } from "../base/atomic_write.ts";
import { hasCode, messageOf } from "../base/errors.ts";
import { isRecord } from "../base/records.ts";
import { readConfined } from "./files.ts";
import { trace } from "./links.ts";
import { readSmallFile } from "./protect/git_config.ts";
import type { Denial } from "./sandbox.ts";
import { replaceWithoutLinks } from "./without_links.ts";

const MAX_LOGIN_BYTES = 1024 * 1024;
/** Keys that say what kind of login it is or where it goes. Some kinds run a command, or load settings from a URL. */
const FIXED_KEY = /^(type|auth_mode|OPENAI_API_KEY|key)$|ur[il]$|endpoint|command|executable/i;

/**
 * Copies the user's login to `copy`, inside the agent-writable `home`. The result brings the two in step, in whichever
 * direction a token was refreshed, and gives the reason if the agent's version was not taken.
 */
export function shareLogin(original: string, copy: string, home: string): () => Denial | undefined {
  const policy = { cwd: home, readRoots: [], writeRoots: [home], denyPaths: [] };
  const refusal = (reason: string): Denial => ({ action: "write", target: original, reason });
  let shared = readSmallFile(original);
  if (!shared) return () => undefined;
  replaceWithoutLinks(copy, home, shared, { mode: 0o600 });
  return () => {
    try {
      const users = readSmallFile(original);
      if (users !== shared) {
        if (parse(users)) replaceWithoutLinks(copy, home, shared = users, { contested: true, mode: 0o600 });
        return;
      }
      const agents = new TextDecoder().decode(readConfined(policy, copy, MAX_LOGIN_BYTES));
      if (agents === shared) return;
      if (!isRefreshOf(parse(shared), parse(agents))) return refusal("the agent changed more than the login's tokens");
      writeFileAtomically(trace(original).real, agents, 0o600);
      shared = agents;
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

/** Whether it is the same login with other tokens: no account is added, removed or emptied, and none changes kind. */
function isRefreshOf(before: unknown, after: unknown): boolean {
  if (!isRecord(before) || !isRecord(after)) return false;
  return Object.keys({ ...before, ...after }).every((key) => {
    const [was, is] = [before[key], after[key]];
    if (isRecord(was) || isRecord(is)) return isRefreshOf(was, is);
    if (FIXED_KEY.test(key)) return (was ?? null) === (is ?? null) || (key === "auth_mode" && !was);
    return !(was && /^(refresh|access)/i.test(key)) || Boolean(is);
  });
}
