// A scripted model on loopback, for real agents and for the parent loop. It never connects anywhere.
// Typed, unlike the rest of the tests, because the benchmark may use it.
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readText } from "node:stream/consumers";
import { anthropic } from "./fake_model/anthropic.ts";
import { chat } from "./fake_model/chat.ts";
import { type Conversation, type Format, INPUT_TOKENS } from "./fake_model/format.ts";
import { gemini } from "./fake_model/gemini.ts";
import { responses } from "./fake_model/responses.ts";
import { answerSideRequest, play, type Player, type Script, toReply } from "./fake_model/script.ts";

export { INPUT_TOKENS, OUTPUT_TOKENS } from "./fake_model/format.ts";

const FORMATS: Format<never>[] = [anthropic, responses, chat, gemini];

export interface RecordedRequest {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  /** The body as it was sent, for "this never reached the model". */
  text: string;
  body: unknown;
}

export interface FakeModelOptions {
  /** Keeps requests that offer no tools (an agent's titles and routing) away from the script. */
  sideRequests?: boolean;
}

/**
 * Starts a model that follows `script`: see `Script` and `Step`. It speaks Anthropic Messages, OpenAI Responses and
 * Chat Completions, and Gemini, under any path prefix.
 *
 *     const model = await startFakeModel([{ tool: "read_file", args: { path: "a.txt" } }, { say: "Done" }]);
 *     world.defer(() => model.close());
 */
export async function startFakeModel(script: Script = [], options: FakeModelOptions = {}): Promise<FakeModel> {
  const model = new FakeModel(script, options);
  await once(model.server.listen(0, "127.0.0.1"), "listening");
  return model;
}

export class FakeModel {
  /** Every HTTP request, in order. */
  readonly requests: RecordedRequest[] = [];
  /** What the script was asked to answer, in order, in the same shape for every provider. */
  readonly conversations: Conversation[] = [];
  readonly server = createServer((request, response) => {
    this.#serve(request, response).catch((error) => {
      this.#faults.push(error);
      sendError(response, 400, String(error));
    });
  });
  readonly #faults: unknown[] = [];
  readonly #options: FakeModelOptions;
  #player: Player;

  constructor(script: Script, options: FakeModelOptions) {
    this.#player = play(script);
    this.#options = options;
  }

  /** `http://127.0.0.1:PORT` */
  get url(): string {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  /** Replaces the script. */
  follow(script: Script): void {
    this.#player = play(script);
  }

  /** Rejects if the script threw, so that an assertion inside a script fails its test. */
  async close(): Promise<void> {
    const closed = once(this.server.close(), "close");
    this.server.closeAllConnections();
    await closed;
    if (this.#faults.length) throw this.#faults[0];
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = "", url = "", headers } = request;
    // A client that is killed halfway through a request is no fault of the script.
    const text = await readText(request).catch(() => "");
    const body: unknown = text ? JSON.parse(text) : undefined;
    this.requests.push({ method, url, headers, text, body });

    const path = url.replace(/\?.*/, "");
    if (path.endsWith("/count_tokens")) return sendJson(response, { input_tokens: INPUT_TOKENS });
    if (path.endsWith(":countTokens")) return sendJson(response, { totalTokens: INPUT_TOKENS });
    const format = FORMATS.find((candidate) => candidate.path.test(path));
    if (!format || !body) return sendError(response, 404, `Not scripted: ${method} ${path}`);

    const asked = format.read(body as never, path);
    const conversation: Conversation = {
      ...asked,
      turn: asked.messages.filter(({ role }, i, all) => role === "assistant" && all[i - 1]?.role !== role).length,
      results: asked.messages.filter(({ role }) => role === "tool").map((message) => message.text),
    };
    const isSideRequest = this.#options.sideRequests && (!conversation.tools.length || conversation.schema);
    if (!isSideRequest) this.conversations.push(conversation);
    const step = isSideRequest ? answerSideRequest(conversation) : await this.#player(conversation);
    if ("status" in step) return sendError(response, step.status, step.message ?? "Scripted error", step.headers);

    const reply = toReply(step, conversation);
    if (conversation.stream) sendEvents(response, format.events(reply));
    else sendJson(response, format.whole(reply));
  }
}

function sendJson(response: ServerResponse, body: unknown, status = 200, headers: Record<string, string> = {}): void {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}

/** One body with the fields that any of the providers' clients looks for. */
function sendError(response: ServerResponse, status: number, message: string, headers?: Record<string, string>): void {
  const error = { type: "scripted_error", code: status, status: "SCRIPTED_ERROR", message };
  sendJson(response, { type: "error", error }, status, headers);
}

function sendEvents(response: ServerResponse, events: (object | string)[]): void {
  response.writeHead(200, { "content-type": "text/event-stream", "cache-control": "no-cache" });
  for (const event of events) {
    if (typeof event === "string") response.write(`data: ${event}\n\n`);
    else response.write(`${"type" in event ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
  }
  response.end();
}
