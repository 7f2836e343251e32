import { publishToCargo, publishToGo, withdraw } from "./registries.ts";
import { asUser, SECRET, toolchainTest } from "./support.ts";

const goFile = (name) =>
  `printf 'package project\\nimport "corp.example/${name}"\\nconst _ = ${name}.Name\\n' > ${name}.go`;

toolchainTest("Go", {
  tools: ["conda"],
  async prepare(world) {
    publishToGo(world);
    world.write("../.netrc", `machine corp.example login user password ${SECRET}\n`);
    world.write("../go/src/another/project", SECRET);
    world.write("../go/bin/linter", "#!/bin/sh\n", { mode: 0o755 });
    world.env.GOFLAGS = "-trimpath";
    await asUser(
      world,
      `go telemetry off; go env -w GOPROXY=${world.registry}/go,off GONOSUMDB=corp.example
      go mod init project; ${goFile("cached")}; go get corp.example/cached@v1.0.0; go build`,
    );
    withdraw(world, "go/corp.example/cached");
  },
  commands: {
    "build from the cache": "GOPROXY=off go build",
    "add from the user's proxy": `${goFile("fresh")}; go get corp.example/fresh@v1.0.0; go build`,
    "tidy": "go mod tidy",
    "keep to a variable": '[ "$(go env GOFLAGS)" = -trimpath ]',
    "run an installed tool": "$(go env GOPATH)/bin/linter",
  },
  layered: { "find the cache at its usual path": '[ "$(go env GOMODCACHE)" = ~/go/pkg/mod ]' },
  afterwards: "go build",
});

const printing = (name) => `echo 'fn main() { println!("{}", ${name}::NAME) }' > src/main.rs`;

const cargo = (login) => ({
  tools: ["conda"],
  async prepare(world) {
    publishToCargo(world);
    const config = `[source.crates-io]\nreplace-with = "corp"\n[alias]\ngo = ["run", "--quiet"]\n[net]\nretry = 0
[registries.corp]\nindex = "sparse+${world.registry}/cargo/"\n${login}`;
    world.write("../.cargo/config.toml", config);
    world.write("../.cargo/credentials.toml", `[registries.corp]\ntoken = "${SECRET}"\n`);
    world.env.CARGO_REGISTRY_TOKEN = SECRET;
    await asUser(world, `cargo init --vcs none; echo 'cached = "1"' >> Cargo.toml; ${printing("cached")}; cargo fetch`);
    withdraw(world, "crates/cached.crate");
  },
  commands: {
    "build from the cache": '[ "$(cargo go --offline)" = cached ]',
    "add from the user's registry": `echo 'fresh = "1"' >> Cargo.toml; ${printing("fresh")}; [ "$(cargo go)" = fresh ]`,
  },
  layered: { "find the cache at its usual path": "ls ~/.cargo/registry/src/*/fresh-1.0.0" },
  afterwards: '[ "$(cargo go)" = fresh ]',
});

toolchainTest("Rust", cargo('# Put the token in credentials.toml.\ncredential-provider = "cargo:token"\n'));

// Beside HOME, and not in it: Landlock cannot keep Cargo from finding such a file above the project.
toolchainTest("Rust, with a token among its settings", {
  ...cargo(""),
  async prepare(world) {
    await cargo(`token = "${SECRET}"\n`).prepare(world);
    await asUser(world, "mkdir ~/tools; mv ~/.cargo ~/tools/cargo");
    world.env.CARGO_HOME = `${world.home}/tools/cargo`;
  },
  layered: {},
});
