// Reads the parts of a message that may have any shape.
import { isRecord } from "../base/records.ts";
import type { Message } from "./link.ts";

/** `String` throws for an object that has a key named `toString`. */
export const wordOf = (value: unknown): string => typeof value === "object" ? "" : String(value ?? "");
export const fieldsOf = (value: unknown): Message => isRecord(value) ? value : {};
export const itemsOf = (value: unknown): Message[] => Array.isArray(value) ? value.filter(isRecord) : [];
