import { callMessage, deltasOf, INPUT_TOKENS, newId, OUTPUT_TOKENS, textOf } from "./format.ts";
import type { Format, JsonSchema, Message, Reply } from "./format.ts";

interface Block {
  type: string;
  name?: string;
  input?: unknown;
  content?: unknown;
}

interface Body {
  model: string;
  stream?: boolean;
  system?: unknown;
  messages: { role: Message["role"]; content: string | Block[] }[];
  tools?: { name: string }[];
  output_config?: { format?: { schema?: JsonSchema } };
}

const STOP_REASONS = { stop: "end_turn", calls: "tool_use", length: "max_tokens", refusal: "refusal" };

function toMessage(role: Message["role"], block: Block): Message {
  if (block.type === "tool_result") return { role: "tool", text: textOf(block.content) };
  return block.type === "tool_use" ? callMessage(block.name, block.input) : { role, text: textOf(block) };
}

function whole({ model, text, calls, finish }: Reply) {
  return {
    id: newId("msg"),
    type: "message",
    role: "assistant",
    model,
    content: [
      ...text ? [{ type: "text", text }] : [],
      ...calls.map(({ id, name, args }) => ({ type: "tool_use", id, name, input: args })),
    ],
    stop_reason: STOP_REASONS[finish],
    stop_sequence: null,
    usage: { input_tokens: INPUT_TOKENS, output_tokens: OUTPUT_TOKENS },
  };
}

/** The Anthropic Messages API. */
export const anthropic: Format<Body> = {
  path: /\/messages$/,
  read: (body) => ({
    model: body.model,
    stream: body.stream ?? false,
    messages: [
      ...body.system ? [{ role: "system" as const, text: textOf(body.system) }] : [],
      ...body.messages.flatMap(({ role, content }) =>
        typeof content === "string" ? [{ role, text: content }] : content.map((block) => toMessage(role, block))
      ),
    ],
    tools: (body.tools ?? []).map(({ name }) => ({ name })),
    schema: body.output_config?.format?.schema,
  }),
  whole,
  events(reply) {
    const { content, stop_reason, ...message } = whole(reply);
    const blocks = content.flatMap((block, index) => {
      const deltas = "text" in block
        ? deltasOf(block.text).map((text) => ({ type: "text_delta", text }))
        : [{ type: "input_json_delta", partial_json: JSON.stringify(block.input) }];
      const empty = "text" in block ? { ...block, text: "" } : { ...block, input: {} };
      return [
        { type: "content_block_start", index, content_block: empty },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ];
    });
    return [
      { type: "message_start", message: { ...message, content: [], stop_reason: null } },
      ...blocks,
      { type: "message_delta", delta: { stop_reason, stop_sequence: null }, usage: { output_tokens: OUTPUT_TOKENS } },
      { type: "message_stop" },
    ];
  },
};
