// Agents pass on a provider's error in its own words, often with no code of their own.
import type { Extension } from "../acp/dialect.ts";

const WORDS_BY_CODE = {
  quota_exceeded:
    /insufficient[_ ](quota|credits|balance)|exceeded your current quota|(?<!disk )quota exceeded|credit balance is too low|usage limit|status:? 4(02|29)\b/i,
  auth_required:
    /(invalid|incorrect|expired)[_ ](x-)?api[-_ ]key|api[_ ]key[_ ](is )?(not valid|invalid|expired)|authentication_error|\bunauthori[sz]ed\b|status:? 40[13]\b/i,
  truncated: /max_output_tokens|context[_ ](length|window)|prompt is too long|maximum number of turns/i,
};
const CODE_BY_HTTP_STATUS = new Map([
  [401, "auth_required"],
  [402, "quota_exceeded"],
  [403, "auth_required"],
  [429, "quota_exceeded"],
]);

export const MODEL_ERRORS: Extension = {
  errorCode: ({ code, message }) =>
    CODE_BY_HTTP_STATUS.get(code) ?? Object.entries(WORDS_BY_CODE).find(([, words]) => words.test(message))?.[0],
};
