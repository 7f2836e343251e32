// One request to a model, streamed.
import {
  experimental_streamTextLowMemory as streamText,
  type FinishReason,
  jsonSchema,
  type ModelMessage,
  type StepResult,
  type ToolSet,
} from "ai";
import type { Usage } from "../acp/events.ts";
import { Failure, messageOf } from "../base/errors.ts";
import { MAX_TEXT_LENGTH } from "../task/transcript.ts";
import { Watchdog } from "../task/watchdog.ts";
import type { Tool } from "../tools/tool.ts";
import { loadModel } from "./language_model.ts";
import type { ModelSettings } from "./model_settings.ts";
import type { ToolCall } from "./tool_calls.ts";

export interface ReplyRequest {
  instructions: string;
  messages: ModelMessage[];
  tools: Tool[];
  signal: AbortSignal;
  /** Not yet redacted. */
  onText(text: string): void;
  onNotice(message: string): void;
}

export interface Reply {
  calls: ToolCall[];
  /** What to add to the conversation, with the signatures that the provider wants back. */
  messages: ModelMessage[];
  finishReason: FinishReason;
  usage: Usage;
}

/** The tools as a model is shown them. The SDK neither checks nor runs a call: the loop does. */
function offer(tools: Tool[]): ToolSet {
  return Object.fromEntries(
    tools.map(({ name, description, inputSchema }) => [name, { description, inputSchema: jsonSchema(inputSchema()) }]),
  );
}

/** Rejects with the provider's error, the signal's reason, or a `Failure` (`idle_timeout`, `truncated`). */
export async function requestReply(settings: ModelSettings, request: ReplyRequest): Promise<Reply> {
  const { instructions, messages, tools, signal, onText, onNotice } = request;
  const provider = await loadModel(settings);
  const watchdog = new Watchdog(0, signal);
  watchdog.watchForStall(settings.requestTimeoutMs);
  let step: StepResult<ToolSet> | undefined;
  let length = 0;
  try {
    const { stream } = streamText({
      ...provider,
      instructions,
      messages,
      tools: offer(tools),
      temperature: settings.temperature,
      maxOutputTokens: settings.maxOutputTokens,
      reasoning: settings.reasoningEffort,
      abortSignal: watchdog.signal,
      maxRetries: 0,
      onError: () => {/* It comes in the stream too. */},
      onWarning: ({ warnings }) => {
        for (const warning of warnings) {
          if (warning.type === "unsupported") onNotice(`${settings.model} ignores ${warning.feature}`);
        }
      },
      onStepEnd: (ended) => void (step = ended),
    });
    for await (const part of stream) {
      watchdog.touch();
      if (part.type === "error") throw part.error;
      length += "text" in part ? part.text.length : "delta" in part ? part.delta.length : 0;
      if (length > MAX_TEXT_LENGTH) {
        throw new Failure("truncated", `The model's reply passed the limit of ${MAX_TEXT_LENGTH} characters`);
      }
      if (part.type === "text-delta") onText(part.text);
    }
    watchdog.signal.throwIfAborted();
    return replyOf(step);
  } catch (error) {
    // An earlier reason stands.
    watchdog.abort(error);
    throw watchdog.signal.reason;
  } finally {
    watchdog.stop();
  }
}

function replyOf(step: StepResult<ToolSet> | undefined): Reply {
  if (!step || (step.finishReason === "other" && !step.rawFinishReason)) {
    throw new Error("the stream ended before the reply did");
  }
  const { inputTokens, outputTokens, totalTokens, inputTokenDetails } = step.usage;
  return {
    calls: step.toolCalls.map((call) => ({
      id: call.toolCallId,
      name: call.toolName,
      input: call.input,
      problem: call.invalid ? messageOf(call.error) : undefined,
    })),
    messages: step.response.messages.filter(({ role }) => role === "assistant"),
    finishReason: step.finishReason,
    usage: {
      input_tokens: inputTokens,
      output_tokens: outputTokens,
      total_tokens: totalTokens,
      cached_tokens: inputTokenDetails.cacheReadTokens,
    },
  };
}
