import type { Dialect, Extension, Options } from "../acp/dialect.ts";
import type { StateFolder } from "../sandbox/agent_state.ts";
import type { Adjustment, Checkout, Run } from "./adjustment.ts";

/** What it takes to run one well-known agent. */
export interface Preset {
  name: string;
  title: string;
  /** The installed command, and the arguments that make it speak ACP. */
  command: string;
  args: string[];
  /** Other commands and npm packages that a profile may start this agent by. */
  aliases?: string[];
  /** The npm package to run when the command is not installed. */
  npm?: { name: string; version: string };
  /** The caller's variables that the agent needs: its keys, endpoints and switches. `*` matches any ending. */
  variables: string[];
  /** How a person signs in. */
  login: string;
  /** The folders that it keeps its state in. Each run gets a private copy, with the user's login and settings. */
  state?: StateFolder[];
  /** What else it reads in HOME, and the variables that name a file for it to read. */
  reads?: string[];
  pathVariables?: string[];
  /** Variables that it needs to work in a sandbox. */
  env?: Record<string, string>;
  /** Variables by which it finds a temporary folder, where TMPDIR is not enough. */
  tempVariables?: string[];
  /** Variables that get a random value, to guard a server that it opens on loopback. */
  passwordVariables?: string[];
  /** What depends on the run, or on the user's own settings. */
  adapt?(run: Run): Adjustment;
  checkout?: CheckoutFacts;
  dialect?: Dialect;
  extension?: Extension;
}

/** What an agent takes from a checkout. The paths start at its cwd, and at each folder above. */
export interface CheckoutFacts {
  /** What can run a program, widen its rights or choose its endpoint. */
  settings: string[];
  /** Of each list it reads the first that exists. A folder stands for the Markdown in it. */
  instructions: string[][];
  /** Whether those may name other files with `@`. */
  hasImports?: boolean;
  /** The folders of skills that it overlooks when it distrusts the checkout. */
  skills?: string[];
  /** Keeps the settings from taking effect. */
  distrust(run: Run, checkout: Checkout): Adjustment;
  /** Lets them, if it would not by itself. */
  trust?(run: Run): Adjustment;
  /** The session's `_meta` that adds `text` to its system prompt. Without one, the text goes before the first task. */
  instruct?(text: string, options: Options): Options;
}

export const within = (folder: string, ...names: string[]): string[] => names.map((name) => `${folder}/${name}`);

/** Model providers' own keys. General credentials, such as GITHUB_TOKEN or AWS's, need `inherit_env`. */
export const PROVIDER_KEYS = [
  ...["ANTHROPIC", "OPENAI", "GEMINI", "GOOGLE_GENERATIVE_AI", "OPENROUTER", "AI_GATEWAY", "AZURE", "CEREBRAS"],
  ...["DEEPINFRA", "DEEPSEEK", "FIREWORKS", "GROQ", "MINIMAX", "MISTRAL", "MOONSHOT", "OLLAMA", "TOGETHER", "XAI"],
  ...["ZHIPU", "DASHSCOPE", "COHERE", "NVIDIA", "BASETEN", "NEBIUS", "VENICE"],
].map((provider) => `${provider}_API_KEY`);

/** An empty home for the run, with what git and rustup need from the real one. */
export const PRIVATE_HOME: StateFolder = {
  variable: "HOME",
  usual: "~",
  settings: [".gitconfig", ...within(".config/git", "config", "ignore", "attributes"), ".rustup"],
};
export const PRIVATE_CONFIG: StateFolder = {
  variable: "XDG_CONFIG_HOME",
  usual: "~/.config",
  settings: within("git", "config", "ignore", "attributes"),
};
