// Apart from the server, so that a caller can name it without loading the SDK.
import type { Redactor } from "../broker/redactor.ts";

export const SERVER_NAME = "mistermorph";

export interface ServeOptions {
  /** Applied to every result, error and progress message. */
  redactor: Redactor;
  /** What the host is told about the tools as a whole. */
  instructions?: string;
}
