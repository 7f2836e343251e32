import { callMessage, deltasOf, INPUT_TOKENS, newId, OUTPUT_TOKENS, textOf } from "./format.ts";
import type { Format, JsonSchema, Message, Reply } from "./format.ts";

interface Body {
  model: string;
  stream?: boolean;
  messages: {
    role: Message["role"] | "developer";
    content?: unknown;
    tool_calls?: { function: { name: string; arguments: string } }[];
  }[];
  tools?: { function: { name: string } }[];
  response_format?: { json_schema?: { schema?: JsonSchema } };
}

const FINISH_REASONS = { stop: "stop", calls: "tool_calls", length: "length", refusal: "content_filter" };
const USAGE = {
  prompt_tokens: INPUT_TOKENS,
  completion_tokens: OUTPUT_TOKENS,
  total_tokens: INPUT_TOKENS + OUTPUT_TOKENS,
};

function head({ model }: Reply, object: string): object {
  return { id: newId("chatcmpl"), object, created: Math.floor(Date.now() / 1000), model };
}

function toolCalls({ calls }: Reply): object[] {
  return calls.map(({ id, name, args }, index) => ({
    index,
    id,
    type: "function",
    function: { name, arguments: JSON.stringify(args) },
  }));
}

/** The OpenAI Chat Completions API. */
export const chat: Format<Body> = {
  path: /\/chat\/completions$/,
  read: (body) => ({
    model: body.model,
    stream: body.stream ?? false,
    messages: body.messages.flatMap(({ role, content, tool_calls = [] }): Message[] =>
      [
        ...content || !tool_calls.length
          ? [{ role: role === "developer" ? "system" : role, text: textOf(content) }]
          : [],
        ...tool_calls.map((call) => callMessage(call.function.name, call.function.arguments)),
      ] as Message[]
    ),
    tools: (body.tools ?? []).map((tool) => ({ name: tool.function.name })),
    schema: body.response_format?.json_schema?.schema,
  }),
  whole: (reply) => ({
    ...head(reply, "chat.completion"),
    choices: [{
      index: 0,
      message: {
        role: "assistant",
        content: reply.text || null,
        tool_calls: reply.calls.length ? toolCalls(reply) : undefined,
      },
      finish_reason: FINISH_REASONS[reply.finish],
    }],
    usage: USAGE,
  }),
  events(reply) {
    const chunk = head(reply, "chat.completion.chunk");
    const deltas = [
      { role: "assistant" },
      ...deltasOf(reply.text).map((content) => ({ content })),
      ...toolCalls(reply).map((call) => ({ tool_calls: [call] })),
    ];
    return [
      ...deltas.map((delta) => ({ ...chunk, choices: [{ index: 0, delta, finish_reason: null }] })),
      { ...chunk, choices: [{ index: 0, delta: {}, finish_reason: FINISH_REASONS[reply.finish] }], usage: USAGE },
      "[DONE]",
    ];
  },
};
