// Joins what was found of the toolchains to what a backend can do.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../base/errors.ts";
import type { Backend, Enforcer, Layers, View } from "../backends/backend.ts";
import type { Layout } from "../layout.ts";
import { entriesOf, outermost, trace } from "../links.ts";
import { outputOf } from "../process.ts";
import type { Denial } from "../sandbox.ts";
import { equip, layersFor } from "./equip.ts";

export interface Provided {
  env: Record<string, string>;
  view?: View;
  /** The project's layers, whose changes are to be moved in when the run ends. */
  merged: Layers;
  notices: string[];
}

/** Starts the trial of the overlays. The result takes the layout as it is by then, and adds to what is readable in it. */
export function provideToolchains(
  backend: Backend,
  first: Layout,
  folder: string,
  temp: string,
): (layout: Layout, env: Record<string, string>) => Promise<Provided> {
  const { toolchains } = first;
  if (!toolchains) return (_, env) => Promise.resolve({ env, merged: new Map(), notices: [] });
  const { caches, homes } = layersFor(toolchains);
  const wanted = backend.canLayer ? outermost([...caches, ...toolchains.hardLinked.map(({ path }) => path)]) : [];
  const planned: Layers = new Map(wanted.map((path, index) => [path, join(folder, `layer${index}`)]));
  for (const upper of planned.values()) mkdirSync(upper);
  const trial = planned.size > 0 && backend.canLayer!(planned, first).catch(() => false);
  return async (layout, env) => {
    const hasLayers = await trial;
    const means = { cwd: layout.cwd, folder, temp, env, hasMounts: !!backend.canLayer, hasLayers };
    const equipment = equip(toolchains, means);
    for (const { real, links } of [...new Set(equipment.readPaths)].map(trace)) {
      layout.readable.push(real);
      layout.links.push(...links);
    }
    const hardLinked = layout.toolchains!.hardLinked.filter(({ path }) => hasLayers && planned.has(path));
    const merged = new Map(hardLinked.map(({ path }) => [path, planned.get(path)!]));
    const view = {
      layers: new Map([...[...planned].filter(([path]) => hasLayers && caches.includes(path)), ...merged]),
      direct: hardLinked.flatMap(({ direct }) => direct),
      scratch: hasLayers ? homes : [],
      files: equipment.standIns,
    };
    return { ...equipment, view, merged };
  };
}

export async function mergeLayers(layers: Layers, merge: Enforcer["merge"]): Promise<Denial[]> {
  const denials: Denial[] = [];
  for (const [path, upper] of layers) {
    try {
      const { exitCode, output } = entriesOf(upper).length ? await outputOf(await merge!(path)) : { exitCode: 0 };
      if (exitCode !== 0) throw new Error(`${output?.replaceAll("/real", path)}; install its packages again`);
    } catch (error) {
      denials.push({ action: "keep the changes to", target: path, reason: messageOf(error) });
    }
  }
  return denials;
}
