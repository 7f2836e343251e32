import { callMessage, deltasOf, INPUT_TOKENS, newId, OUTPUT_TOKENS, textOf } from "./format.ts";
import type { Format, JsonSchema, Message, Reply, Tool } from "./format.ts";

interface OfferedTool {
  name: string;
  /** Present in a namespace. */
  tools?: OfferedTool[];
}

interface Item {
  type?: string;
  role?: Message["role"] | "developer";
  content?: unknown;
  name?: string;
  arguments?: string;
  input?: string;
  output?: unknown;
  tools?: OfferedTool[];
}

interface Body {
  model: string;
  stream?: boolean;
  instructions?: string;
  input: string | Item[];
  tools?: OfferedTool[];
  text?: { format?: { schema?: JsonSchema } };
}

const INCOMPLETE_REASONS: Record<string, string> = { length: "max_output_tokens", refusal: "content_filter" };

function toMessages(item: Item): Message[] {
  if (item.type?.endsWith("_call_output")) return [{ role: "tool", text: textOf(item.output) }];
  if (item.type?.endsWith("_call")) return [callMessage(item.name, item.arguments ?? item.input)];
  // The AI SDK sends only the id of an earlier reply, which the provider has stored.
  if (item.type === "item_reference") return [{ role: "assistant", text: "" }];
  return item.role ? [{ role: item.role === "developer" ? "system" : item.role, text: textOf(item.content) }] : [];
}

function toTools({ name, tools }: OfferedTool): Tool[] {
  return tools?.map((tool) => ({ name: tool.name, namespace: name })) ?? [{ name }];
}

function whole({ model, text, calls, finish }: Reply) {
  const reason = INCOMPLETE_REASONS[finish];
  const items = [
    ...text ? [{ type: "message", role: "assistant", content: [{ type: "output_text", text, annotations: [] }] }] : [],
    ...calls.map(({ id, name, namespace, args, input }) => ({
      call_id: id,
      name,
      namespace,
      ...input === undefined
        ? { type: "function_call", arguments: JSON.stringify(args) }
        : { type: "custom_tool_call", input },
    })),
  ];
  return {
    id: newId("resp"),
    object: "response",
    created_at: Math.floor(Date.now() / 1000),
    model,
    status: reason ? "incomplete" : "completed",
    incomplete_details: reason ? { reason } : null,
    output: items.map((item) => ({ id: newId("item"), status: "completed", ...item })),
    usage: {
      input_tokens: INPUT_TOKENS,
      output_tokens: OUTPUT_TOKENS,
      total_tokens: INPUT_TOKENS + OUTPUT_TOKENS,
      input_tokens_details: { cached_tokens: 0 },
      output_tokens_details: { reasoning_tokens: 0 },
    },
  };
}

/** The OpenAI Responses API. */
export const responses: Format<Body> = {
  path: /\/responses$/,
  read(body) {
    const items: Item[] = typeof body.input === "string" ? [{ role: "user", content: body.input }] : body.input;
    return {
      model: body.model,
      stream: body.stream ?? false,
      messages: [
        ...body.instructions ? [{ role: "system" as const, text: body.instructions }] : [],
        ...items.flatMap(toMessages),
      ],
      // Codex offers its tools in an input item.
      tools: [...body.tools ?? [], ...items.flatMap((item) => item.tools ?? [])].flatMap(toTools),
      schema: body.text?.format?.schema,
    };
  },
  whole,
  events(reply) {
    const response = whole(reply);
    const items = response.output.flatMap((item, output_index) => {
      const isText = "content" in item;
      const started = { ...item, status: "in_progress", ...isText && { content: [] } };
      const place = { item_id: item.id, output_index, content_index: 0 };
      return [
        { type: "response.output_item.added", output_index, item: started },
        ...deltasOf(isText ? reply.text : "").map((delta) => ({ type: "response.output_text.delta", ...place, delta })),
        { type: "response.output_item.done", output_index, item },
      ];
    });
    return [
      { type: "response.created", response: { ...response, status: "in_progress", output: [], usage: undefined } },
      ...items,
      { type: `response.${response.status}`, response },
    ];
  },
};
