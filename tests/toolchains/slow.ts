// The toolchains that take long to install or to run: `deno task test:slow`.
import { join } from "node:path";
import { loads, npmrc, PNPM } from "./node.ts";
import { pomOf, publishToMaven, publishToNpm, publishToPypi, withdraw } from "./registries.ts";
import { asUser, SECRET, toolchainTest, toolFolder } from "./support.ts";

toolchainTest("pnpm 10", {
  tools: ["older", "node"],
  ...PNPM,
  // With an empty store, it fetches what is installed again.
  prepare: async (world) => (await PNPM.prepare(world), publishToNpm(world)),
});

toolchainTest("Yarn 1", {
  tools: ["older", "node"],
  async prepare(world) {
    publishToNpm(world);
    npmrc(world);
    world.write(
      "../.yarnrc",
      `registry "${world.registry}/npm/"\nignore-scripts true\ndisable-self-update-check true\n`,
    );
    // Landlock cannot keep Yarn from finding a file with a token above the project.
    await asUser(world, "sed -i /_authToken/d ~/.npmrc; yarn add cached");
  },
  commands: { "add from the user's registry": `yarn add fresh; ${loads("fresh")}; [ ! -e ran ]` },
  layered: { "install from the cache": `rm -r node_modules; yarn --offline; ${loads("cached")}` },
  afterwards: "yarn add other",
});

toolchainTest("Yarn 4", {
  tools: ["yarn", "node"],
  async prepare(world) {
    publishToNpm(world);
    const settings = `npmRegistryServer: "${world.registry}/npm"\nunsafeHttpWhitelist:\n  - 127.0.0.1\n`;
    world.write("../.yarnrc.yml", `${settings}enableScripts: false\nenableTelemetry: false\n`);
    await asUser(world, "yarn add cached");
    withdraw(world, "npm/cached.tgz");
  },
  commands: {
    "run from the user's cache": loads("cached", "yarn node"),
    "add from the user's registry": `yarn add fresh; ${loads("fresh", "yarn node")}; [ ! -e ran ]`,
  },
  afterwards: `yarn install; ${loads("fresh", "yarn node")}`,
});

toolchainTest("Poetry", {
  tools: ["slow"],
  async prepare(world) {
    publishToPypi(world);
    const source = `[[tool.poetry.source]]\nname = "corp"\nurl = "${world.registry}/pypi/"\n`;
    const project = '[project]\nname = "project"\nversion = "1.0"\nrequires-python = ">=3.9"\n';
    world.write("pyproject.toml", `${project}[tool.poetry]\npackage-mode = false\n${source}`);
    world.write("../.config/pypoetry/config.toml", "[keyring]\nenabled = false\n[installer]\nmax-workers = 3\n");
    world.write("../.config/pypoetry/auth.toml", `[pypi-token]\npypi = "${SECRET}"\n`);
    await asUser(world, "poetry add cached");
  },
  commands: {
    "run in the user's environment": "poetry run python -c 'import cached'",
    "keep to a setting": '[ "$(poetry config installer.max-workers)" = 3 ]',
    "lock another package": "poetry add --lock other",
  },
  layered: { "add a package": "poetry add fresh; poetry run python -c 'import fresh'" },
  afterwards: "poetry install; poetry run python -c 'import other'",
});

toolchainTest("mise", {
  tools: ["slow", "node"],
  async prepare(world) {
    for (const version of ["20.0.0", "22.0.0"]) {
      const file = `../.local/share/mise/installs/node/${version}/bin/node`;
      world.write(file, `#!/bin/sh\necho v${version}\n`, { mode: 0o755 });
    }
    world.write("../.config/mise/config.toml", `[tools]\nnode = "20.0.0"\n[env]\nDATABASE = "${SECRET}"\n`);
    world.write("pinned/mise.toml", '[tools]\nnode = "22.0.0"\n[env]\nSTAGE = "test"\n');
    world.env.MISE_OFFLINE = "1";
    await asUser(world, "mise trust pinned/mise.toml; mise reshim");
    world.env.PATH = `${world.home}/.local/share/mise/shims:${world.env.PATH}`;
  },
  commands: {
    "run the user's version": '[ "$(node -v)" = v20.0.0 ]',
    "run a trusted project's version": 'cd pinned; [ "$(node -v)" = v22.0.0 ]; [ "$(mise exec -- node -v)" = v22.0.0 ]',
  },
});

const TEMPORARY = `echo 'class T { public static void main(String[] a) throws Exception {
  java.io.File.createTempFile("test", null).delete(); } }' > T.java; java T.java`;

/** Java takes its home from the account, and not from HOME. */
function useJava(world) {
  world.env.JAVA_HOME = join(toolFolder("slow"), "../lib/jvm");
  world.env.JAVA_TOOL_OPTIONS = "-XX:TieredStopAtLevel=1";
  publishToMaven(world);
}

const parent = (name) =>
  `<parent><groupId>example.corp</groupId><artifactId>${name}</artifactId><version>1.0</version><relativePath/></parent>`;

toolchainTest("Maven", {
  tools: ["slow"],
  async prepare(world) {
    useJava(world);
    world.write("../.mavenrc", `MAVEN_OPTS="-Duser.home=$HOME $MAVEN_OPTS"`);
    // A parent is fetched with no plugin, and plugins are on no registry here.
    for (const name of ["cached", "fresh"]) {
      const pom = pomOf(name, "<packaging>pom</packaging>");
      world.write(join(world.served, `maven/example/corp/${name}/1.0/${name}-1.0.pom`), pom);
      world.write(name === "cached" ? "pom.xml" : "fresh.xml", pomOf("project", parent(name)));
    }
    const mirror = `<mirror><id>corp</id><mirrorOf>*</mirrorOf><url>${world.registry}/maven</url></mirror>`;
    const server = `<server><id>corp</id><username>user</username><password>${SECRET}</password></server>`;
    world.write("../.m2/settings.xml", `<settings><servers>${server}</servers><mirrors>${mirror}</mirrors></settings>`);
    world.write("../.m2/settings-security.xml", SECRET);
    await asUser(world, "mvn -q validate");
    withdraw(world, "maven/example/corp/cached");
  },
  commands: {
    "build from the cache": "mvn -q --offline validate",
    "fetch from the user's mirror": "mvn -q -f fresh.xml validate",
    "make a temporary file": TEMPORARY,
  },
});

toolchainTest("Gradle", {
  tools: ["slow"],
  async prepare(world) {
    useJava(world);
    world.env.GRADLE_USER_HOME = `${world.home}/.gradle`;
    world.write("../.gradle/gradle.properties", `org.gradle.daemon=false\nnexusLogin=${SECRET}\n`);
    const repository = `maven { url = "${world.registry}/maven"; allowInsecureProtocol = true }`;
    world.write("../.gradle/init.d/corp.gradle", `allprojects { repositories { ${repository} } }\n`);
    world.write("settings.gradle", "");
    world.write(
      "build.gradle",
      `configurations { used }
      dependencies { used "example.corp:\${findProperty("use") ?: "cached"}:1.0" }
      tasks.register("fetch", Copy) { from configurations.used; into "build" }`,
    );
    // The wrapper downloads a distribution, so the installed one is packed.
    const home = (await asUser(world, "dirname $(dirname $(readlink -f $(command -v gradle)))")).trim();
    await asUser(
      world,
      `cd ${home}/..; ${toolFolder("conda")}/python -c 'import shutil, sys
shutil.make_archive(sys.argv[1], "zip", ".", sys.argv[2])' ${world.served}/gradle-bin $(basename ${home})`,
    );
    await asUser(
      world,
      `gradle -q wrapper --gradle-distribution-url ${world.registry}/gradle-bin.zip; ./gradlew -q fetch`,
    );
    await asUser(world, "rm -r build");
    withdraw(world, "maven/example/corp/cached", "gradle-bin.zip");
  },
  commands: {
    "build from the cache, with the wrapper": "./gradlew -q --offline fetch; ls build/cached-1.0.jar",
    "fetch from the user's repository": "./gradlew -q -Puse=fresh fetch; ls build/fresh-1.0.jar",
  },
});
