import { callMessage, deltasOf, INPUT_TOKENS, OUTPUT_TOKENS, textOf } from "./format.ts";
import type { Format, JsonSchema, Message, Reply } from "./format.ts";

interface Part {
  text?: string;
  functionCall?: { name: string; args: unknown };
  /** Gemini CLI puts the result in `output` or `error`, the AI SDK in `content`. */
  functionResponse?: { response: { output?: unknown; error?: unknown; content?: unknown } };
}

interface Body {
  systemInstruction?: { parts: Part[] };
  contents: { role?: string; parts?: Part[] }[];
  tools?: { functionDeclarations?: { name: string }[] }[];
  generationConfig?: { responseJsonSchema?: JsonSchema; responseSchema?: JsonSchema };
}

const FINISH_REASONS = { stop: "STOP", calls: "STOP", length: "MAX_TOKENS", refusal: "SAFETY" };

function toMessage(role: string | undefined, part: Part): Message {
  if (part.functionCall) return callMessage(part.functionCall.name, part.functionCall.args);
  if (!part.functionResponse) return { role: role === "model" ? "assistant" : "user", text: textOf(part) };
  const { response } = part.functionResponse;
  return { role: "tool", text: textOf(response.output ?? response.error ?? response.content ?? response) };
}

function whole({ text, calls, finish }: Reply): object {
  const parts = [
    ...text ? [{ text }] : [],
    // The AI SDK warns of a call with no signature.
    ...calls.map(({ name, args }) => ({ functionCall: { name, args }, thoughtSignature: btoa("scripted") })),
  ];
  return {
    candidates: [{ index: 0, finishReason: FINISH_REASONS[finish], content: { role: "model", parts } }],
    usageMetadata: {
      promptTokenCount: INPUT_TOKENS,
      candidatesTokenCount: OUTPUT_TOKENS,
      totalTokenCount: INPUT_TOKENS + OUTPUT_TOKENS,
    },
  };
}

/** Gemini's generateContent API. */
export const gemini: Format<Body> = {
  path: /:(streamG|g)enerateContent$/,
  read: (body, path) => ({
    model: path.replaceAll(/^.*\/|:\w+$/g, ""),
    stream: path.includes(":stream"),
    messages: [
      ...body.systemInstruction ? [{ role: "system" as const, text: textOf(body.systemInstruction.parts) }] : [],
      ...body.contents.flatMap(({ role, parts = [] }) => parts.map((part) => toMessage(role, part))),
    ],
    tools: (body.tools ?? []).flatMap((tool) => tool.functionDeclarations ?? []).map(({ name }) => ({ name })),
    schema: body.generationConfig?.responseJsonSchema ?? body.generationConfig?.responseSchema,
  }),
  whole,
  events(reply) {
    const deltas = deltasOf(reply.text);
    const last = whole({ ...reply, text: deltas.pop() ?? "" });
    return [
      ...deltas.map((text) => ({ candidates: [{ index: 0, content: { role: "model", parts: [{ text }] } }] })),
      last,
    ];
  },
};
