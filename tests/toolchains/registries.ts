// Publishes small packages to a test's registry. Each holds its own name as a value. `cached` is withdrawn once the
// user has installed it, so that only their cache can supply it; `fresh` is one that they have never fetched.
import { createHash } from "node:crypto";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { shell } from "../sandbox/support.ts";
import { toolFolder } from "./support.ts";

export const NAMES = ["cached", "fresh", "other"];

const hashOf = (file, algorithm, encoding) => createHash(algorithm).update(readFileSync(file)).digest(encoding);

/** Packs `files` as a ZIP or a gzipped tar, by the name's ending, and gives the archive's path. */
export function pack(world, name, files) {
  const [folder, archive] = [join(world.outside, "packing"), world.write(join(world.served, name), "")];
  for (const [path, content] of Object.entries(files)) world.write(join(folder, path), content);
  const names = Object.keys(files).join(" ");
  const zip = `import sys, zipfile\nwith zipfile.ZipFile(sys.argv[1], "w") as z: [z.write(n) for n in sys.argv[2:]]`;
  const packer = /\.(zip|whl|jar)$/.test(name)
    ? `${toolFolder("conda")}/python -c '${zip}'`
    : "tar --mtime=2020-01-01 -czf";
  shell(world, `${packer} ${archive} ${names}; rm -r "$PWD"`, folder);
  return archive;
}

export function withdraw(world, ...paths) {
  for (const path of paths) rmSync(join(world.served, path), { recursive: true });
}

/** The install script of `fresh` leaves the file `ran` in the project. */
export function publishToNpm(world) {
  const scripts = { postinstall: 'touch "$INIT_CWD/ran"' };
  for (const name of NAMES) {
    const manifest = { name, version: "1.0.0", ...name === "fresh" && { scripts } };
    const archive = pack(world, `npm/${name}.tgz`, {
      "package/package.json": JSON.stringify(manifest),
      "package/index.js": `module.exports = "${name}";\n`,
    });
    const dist = {
      tarball: `${world.registry}/npm/${name}.tgz`,
      integrity: `sha512-${hashOf(archive, "sha512", "base64")}`,
      shasum: hashOf(archive, "sha1", "hex"),
    };
    const [versions, time] = [{ "1.0.0": { ...manifest, dist } }, { "1.0.0": "2020-01-01T00:00:00.000Z" }];
    world.write(
      join(world.served, "npm", name),
      JSON.stringify({ name, "dist-tags": { latest: "1.0.0" }, versions, time }),
    );
  }
  if (!world.exists("package.json")) world.write("package.json", JSON.stringify({ name: "project", version: "1.0.0" }));
}

export function publishToPypi(world) {
  for (const name of NAMES) {
    const [wheel, info] = [`${name}-1.0-py3-none-any.whl`, `${name}-1.0.dist-info`];
    const files = {
      [`${name}.py`]: `NAME = "${name}"\n`,
      [`${info}/METADATA`]: `Metadata-Version: 2.1\nName: ${name}\nVersion: 1.0\n`,
      [`${info}/WHEEL`]: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    };
    const record = [...Object.keys(files), `${info}/RECORD`].map((path) => `${path},,\n`).join("");
    const archive = pack(world, `pypi/${name}/${wheel}`, { ...files, [`${info}/RECORD`]: record });
    const link = `<a href="${wheel}#sha256=${hashOf(archive, "sha256", "hex")}">${wheel}</a>`;
    world.write(join(archive, "../index.html"), `<!DOCTYPE html><html><body>${link}</body></html>`);
  }
}

export function publishToGo(world) {
  for (const name of NAMES) {
    const [module, manifest] = [`corp.example/${name}`, `module corp.example/${name}\n`];
    const archive = pack(world, `go/${module}/@v/v1.0.0.zip`, {
      [`${module}@v1.0.0/go.mod`]: manifest,
      [`${module}@v1.0.0/name.go`]: `package ${name}\n\nconst Name = "${name}"\n`,
    });
    const files = { list: "v1.0.0\n", "v1.0.0.mod": manifest, "v1.0.0.info": '{"Version":"v1.0.0"}' };
    for (const [file, content] of Object.entries(files)) world.write(join(archive, "..", file), content);
  }
}

export function publishToCargo(world) {
  world.write(
    join(world.served, "cargo/config.json"),
    JSON.stringify({ dl: `${world.registry}/crates/{crate}.crate` }),
  );
  for (const name of NAMES) {
    const archive = pack(world, `crates/${name}.crate`, {
      [`${name}-1.0.0/Cargo.toml`]: `[package]\nname = "${name}"\nversion = "1.0.0"\nedition = "2021"\n`,
      [`${name}-1.0.0/src/lib.rs`]: `pub const NAME: &str = "${name}";\n`,
    });
    const entry = { name, vers: "1.0.0", deps: [], features: {}, cksum: hashOf(archive, "sha256", "hex") };
    world.write(join(world.served, "cargo", name.slice(0, 2), name.slice(2, 4), name), `${JSON.stringify(entry)}\n`);
  }
}

export function publishToMaven(world) {
  for (const name of NAMES) {
    const base = `maven/example/corp/${name}/1.0/${name}-1.0`;
    pack(world, `${base}.jar`, { [`${name}.txt`]: name });
    world.write(join(world.served, `${base}.pom`), pomOf(name, "<packaging>jar</packaging>"));
  }
}

export function pomOf(name, rest) {
  return `<project><modelVersion>4.0.0</modelVersion>
    <groupId>example.corp</groupId><artifactId>${name}</artifactId><version>1.0</version>${rest}</project>`;
}
