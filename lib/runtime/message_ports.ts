// The ACP SDK keeps a message port open, and calls `unref` on it so that the program can end. Deno honours that call
// only once `node:worker_threads` is loaded. Import this ahead of the SDK.
import process from "node:process";
import { IS_DENO } from "./host.ts";

if (IS_DENO) process.getBuiltinModule("node:worker_threads");
