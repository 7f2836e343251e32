import { setTimeout as sleep } from "node:timers/promises";
import { formatDuration } from "../base/duration.ts";
import { Failure, messageOf } from "../base/errors.ts";
import type { Redactor } from "../broker/redactor.ts";
import type { ModelSettings } from "./model_settings.ts";

const MAX_RETRIES = 4;
const FIRST_WAIT_MS = 500;
/** A server that asks for a longer wait has run out of quota, and is not merely busy. */
const MAX_WAIT_MS = 120_000;
const MAX_DETAIL_LENGTH = 1000;

export interface RetryOptions {
  signal: AbortSignal;
  redactor: Redactor;
  /** Told why an attempt is given up for another. */
  onRetry(message: string): void;
}

/** The fields that the SDK's errors have where they apply. */
interface ProviderError {
  statusCode?: number;
  isRetryable?: boolean;
  responseHeaders?: Record<string, string>;
}

/**
 * Tries each model of `route` in turn, several times where the error may pass. One that failed is taken off the
 * route. Rejects with a `Failure` (`auth_required`, `model_error`), or the signal's reason.
 */
export async function withRetries<T>(
  route: ModelSettings[],
  attempt: (settings: ModelSettings) => Promise<T>,
  { signal, redactor, onRetry }: RetryOptions,
): Promise<T> {
  for (let retries = 0;; retries++) {
    const settings = route[0]!;
    try {
      return await attempt(settings);
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof Failure && error.code === "truncated") throw error;
      const failure = describe(error, settings, redactor);
      const waitMs = retries < MAX_RETRIES ? waitAfter(Object(error), retries) : undefined;
      if (waitMs !== undefined) {
        onRetry(`${failure.message.replace(/[.?!]$/, "")}. Trying again in ${formatDuration(waitMs)}`);
        await sleep(waitMs, undefined, { signal }).catch(() => signal.throwIfAborted());
        continue;
      }
      if (route.length === 1) throw failure;
      route.shift();
      retries = -1;
      onRetry(`${failure.message}. Falling back to ${route[0]!.model}`);
    }
  }
}

/** `undefined` for an error that another attempt would only repeat. */
function waitAfter(
  { statusCode = 0, isRetryable, responseHeaders = {} }: ProviderError,
  retries: number,
): number | undefined {
  // With no such status the connection failed, stalled or broke off.
  if (statusCode >= 300 && !isRetryable) return undefined;
  const after = responseHeaders["retry-after"] ?? "";
  const asked = [parseFloat(responseHeaders["retry-after-ms"] ?? ""), parseFloat(after) * 1000]
    .concat(Date.parse(after) - Date.now()).find((ms) => ms >= 0);
  const waitMs = asked ?? FIRST_WAIT_MS * 2 ** retries * (1 + Math.random() / 2);
  return waitMs > MAX_WAIT_MS ? undefined : waitMs;
}

function describe(error: unknown, { model, baseUrl, requestTimeoutMs }: ModelSettings, redactor: Redactor): Failure {
  const who = `The model ${model} at ${baseUrl}`;
  if (error instanceof Failure && error.code === "idle_timeout") {
    const silence = formatDuration(requestTimeoutMs);
    return new Failure("model_error", `${who} sent nothing for ${silence} (llm.request_timeout)`);
  }
  const { statusCode = 0 }: ProviderError = Object(error);
  const detail = redactor.text(messageOf(error)).slice(0, MAX_DETAIL_LENGTH).replace(/[.\s]+$/, "");
  const message = `${who} ${statusCode >= 300 ? `answered ${statusCode}` : "failed"}${detail && `: ${detail}`}`;
  return statusCode === 401 || statusCode === 403
    ? new Failure("auth_required", `${message}. Check its key`)
    : new Failure("model_error", message);
}
