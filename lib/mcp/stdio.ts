import { serveStdio, StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import type { Readable, Writable } from "node:stream";
import type { Tool } from "../tools/tool.ts";
import type { ServeOptions } from "./options.ts";
import { toolService } from "./server.ts";

export interface StdioOptions extends ServeOptions {
  input: Readable;
  output: Writable;
  signal?: AbortSignal;
  /** Told of messages that could not be read or sent. */
  onError?: (error: Error) => void;
}

/** Serves until the input ends or `signal` aborts. Resolves once the calls that this cancelled have ended. */
export async function serveOverStdio(tools: Tool[], options: StdioOptions): Promise<void> {
  const { input, output, signal, onError } = options;
  if (signal?.aborted) return;
  const service = toolService(tools, options);
  const transport = new StdioServerTransport(input, output);
  const connection = serveStdio(service.newServer, { transport, onerror: onError });
  await new Promise<void>((resolve) => {
    const { onclose } = transport;
    transport.onclose = () => (onclose?.(), resolve());
    signal?.addEventListener("abort", () => resolve());
  });
  await service.close(signal?.reason);
  await connection.close();
}
