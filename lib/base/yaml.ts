import { CORE_SCHEMA, loadAll, mergeTag, YAMLException } from "js-yaml";

const SCHEMA = CORE_SCHEMA.withTags(mergeTag);
const LIMITS = { maxDepth: 64, maxAliases: 1000 };

/** YAML that does not parse. The message holds no source text, which may be a secret. */
export class YamlError extends Error {
  /** 1-based. */
  readonly line: number;

  constructor(reason: string, line: number) {
    super(reason);
    this.line = line;
  }
}

/** The one document in `text`, or `undefined` when it holds only comments and blanks. */
export function parseYaml(text: string): unknown {
  try {
    const documents = loadAll(text, { schema: SCHEMA, ...LIMITS }).filter((document) => document !== null);
    if (documents.length > 1) throw new YamlError("expected one document, found several separated by ---", 1);
    return documents[0];
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const line = (error.mark?.line ?? 0) + 1;
    // Pasted from a web page, it looks like a space, and the parser stumbles on that line or a later one.
    const pasted = text.split("\n", line).findIndex((written) => /^[ -]*(\w+:)?\xa0/.test(written)) + 1;
    throw pasted
      ? new YamlError("it has a no-break space; type a plain one", pasted)
      : new YamlError(error.reason, line);
  }
}
