// Builds the package's library into dist/library. npm runs this, on Node, when it packs or publishes a checkout.
// The library is one file, with its dependencies and the launcher's text in it. It usually lies in the project that an
// agent is given, so nothing may be read from there once an agent has started.
import { execFileSync } from "node:child_process";
import { existsSync, globSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";

const OUT = "dist/library";

function run(command: string, ...args: string[]): string {
  return execFileSync(command, args, { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });
}

/** Gives the files that went into it. */
function bundle(): string[] {
  const bun = run(process.execPath, "packaging/find_bun.js");
  const build = ["build", "--target=node", "--tsconfig-override=scripts/bun_tsconfig.json"];
  const launcher = run(bun, ...build, "--minify", "lib/sandbox/launcher/main.ts");
  const [define, metafile] = [`LAUNCHER_SOURCE=${JSON.stringify(launcher)}`, join(OUT, "inputs.json")];
  run(bun, ...build, "--define", define, `--metafile=${metafile}`, `--outdir=${OUT}`, "lib/mod.ts");
  const { inputs } = JSON.parse(readFileSync(metafile, "utf8"));
  rmSync(metafile);
  return Object.keys(inputs);
}

function writeLicences(inputs: string[]): void {
  const packages = new Set(inputs.flatMap((path) => path.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []));
  const notices = [...packages].map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    const files = globSync("{LICEN,licen,NOTICE}*", { cwd: folder });
    const texts = files.map((file) => readFileSync(join(folder, file), "utf8"));
    return [`${name} ${version} (${license})`, ...texts].join("\n\n");
  });
  writeFileSync(join(OUT, "LICENSES.txt"), notices.sort().join("\n\n"));
}

/** `deno task check` checks the types: the compiler would stop at the global `Deno`. */
function writeDeclarations(): void {
  const types = join(OUT, "types");
  const settings = ["--noCheck", "--strict", "--target", "esnext", "--module", "nodenext", "--types", "node"];
  const output = ["--declaration", "--emitDeclarationOnly", "--rootDir", ".", "--outDir", types];
  run(process.execPath, "node_modules/typescript/bin/tsc", "--ignoreConfig", ...settings, ...output, "lib/mod.ts");
  for (const file of globSync(`${types}/**/*.d.ts`)) {
    const text = readFileSync(file, "utf8").replaceAll(/("\.\.?\/[^"]+)\.ts"/g, '$1.js"');
    writeFileSync(file, `/// <reference types="node" />\n${text}`);
  }
}

process.chdir(join(import.meta.dirname!, ".."));
if (!existsSync("node_modules/typescript")) {
  process.stderr.write(
    "Cannot build the library without its dependencies: run `deno install` or `npm install` first\n",
  );
  process.exit(1);
}
rmSync(OUT, { recursive: true, force: true });
writeLicences(bundle());
writeDeclarations();
