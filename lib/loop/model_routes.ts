import { quote, unlessRefused, UsageError } from "../base/errors.ts";
import { suggest } from "../base/spelling.ts";
import { findId } from "../broker/grants.ts";
import type { ModelConfig } from "../config/llm_schema.ts";
import type { Config } from "../config/schema.ts";
import { type ModelSettings, resolveModel } from "./model_settings.ts";

const TOP_LEVEL = "default";

/** The models that one run may use. */
export interface Models {
  /** The model of the loop, then those to fall back on. */
  route: ModelSettings[];
  /** What `spawn` may choose from, by the name of its profile. */
  profiles: Map<string, ModelSettings>;
}

/** Follows `llm.routes.main_loop`, unless `profile` names one. `flags` apply to the first model alone. */
export function chooseModels({ llm }: Config, flags: ModelConfig, profile?: string): Models {
  const layersOf = (name: string): ModelConfig[] => {
    const known = Object.keys(llm.profiles);
    if (name === TOP_LEVEL) return [llm];
    const id = findId(known, name);
    if (id === undefined) {
      throw new UsageError(`Unknown llm profile ${quote(name)}: ${suggest(name, [TOP_LEVEL, ...known])}`);
    }
    return [llm.profiles[id]!, llm];
  };
  const [first = TOP_LEVEL, ...fallbacks] = profile ? [profile] : routeOf(llm.routes?.main_loop ?? {});
  const route = [
    resolveModel([flags, ...layersOf(first)]),
    ...fallbacks.map((name) => resolveModel([{}, ...layersOf(name)])),
  ];
  const profiles = Object.keys(llm.profiles).flatMap((name) =>
    // A profile that no route uses may be for a provider that we lack, or have no key here.
    unlessRefused(() => [[name, resolveModel([{}, ...layersOf(name)])] as const]) ?? []
  );
  return { route, profiles: new Map(profiles) };
}

/** A model may choose only among the models that the user set up. */
export function routeFor(name: string | undefined, { route, profiles }: Models): ModelSettings[] {
  if (!name || name === route[0]!.model) return [...route];
  const chosen = profiles.get(name) ?? profiles.values().find(({ model }) => model === name);
  if (chosen) return [chosen];
  const others = profiles.size ? `, or choose one of ${[...profiles.keys()].join(", ")}` : "";
  throw new UsageError(`Cannot use the model ${quote(name)}: leave it out${others}`);
}

type Route = NonNullable<NonNullable<Config["llm"]["routes"]>["main_loop"]>;

/** The candidates in a random order, in which each comes first as often as its weight says; then the fallbacks. */
function routeOf({ profile = TOP_LEVEL, candidates = [], fallback_profiles = [] }: Route): string[] {
  const drawn = candidates.map(({ profile, weight }) => ({ profile, rank: Math.random() ** (1 / weight) }))
    .sort((a, b) => b.rank - a.rank).map(({ profile }) => profile);
  return [...new Set([...drawn.length ? drawn : [profile], ...fallback_profiles])];
}
