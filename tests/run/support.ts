import { join } from "node:path";
import { startFakeModel } from "../support/fake_model.ts";

export const MODEL_KEY = "parent-model-key-0123456789";
export const BINARY_ONLY = { runtimes: ["binary"] };

export async function fakeModel(world, script) {
  const model = await startFakeModel(script);
  world.defer(() => model.close());
  return model;
}

/** Starts a scripted model, and writes a config whose parent loop uses it. */
export async function parentModel(world, script, { llm, ...config } = {}) {
  const model = await fakeModel(world, script);
  world.env.PARENT_KEY = MODEL_KEY;
  const account = { inference_provider: "openai_chat_compatible", endpoint: model.url, api_key: "${PARENT_KEY}" };
  world.config({ ...config, llm: { ...account, model: "scripted", ...llm } });
  return model;
}

/** Has the model make these calls, `[tool, args]`, in one step. `results` is what it was told of each. */
export async function callTools(world, model, calls, args = [], options = {}) {
  model.follow([{ calls: calls.map(([tool, args]) => ({ tool, args })) }, { say: "Done" }]);
  const run = await world.run(["run", ...args, "Do it"], options);
  if (run.code !== 0) throw new Error(`Exit ${run.code}: ${run.stderr}`);
  return { ...run, results: model.conversations.at(-1).results };
}

export function taskOf(conversation) {
  return conversation.messages.find(({ role }) => role === "user").text;
}

export function toolNames(conversation) {
  return conversation.tools.map(({ name }) => name).sort();
}

export function installSkill(world, name, frontMatter = "") {
  const text = `---\nname: ${name}\ndescription: Use it for ${name} work\n${frontMatter}\n---\nThe body of ${name}.\n`;
  return world.write(join(world.home, ".morph/skills", name, "SKILL.md"), text);
}

export function withAgents(...agents) {
  return { tools: { acp_spawn: { enabled: true } }, acp: { agents } };
}
