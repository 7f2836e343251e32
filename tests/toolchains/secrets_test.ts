import assert from "node:assert/strict";
import * as fc from "fast-check";
import { cleanVariable, withoutSecrets } from "../../lib/sandbox/toolchains/secrets.ts";

const unknown = () => false;
const RANDOM = "aB3dE5fG7hJ9kL1mN3pQ5rS7";

/** By file: its text, in which `S` stands for a secret, and what must be left of it. */
const FILES = [
  [
    ".npmrc",
    "registry=https://r.example/\n//r.example/:_authToken=S\nignore-scripts=true\n",
    "registry=https://r.example/\nignore-scripts=true\n",
  ],
  [
    ".npmrc",
    '_auth = S\n//r.example:8/a/:_password="S"\n@auth:registry=https://r.example/\n',
    "@auth:registry=https://r.example/\n",
  ],
  [".npmrc", '; _authToken=S\n# old token: S\n# Ours.\nkey="S"\n', "# Ours.\n"],
  [".npmrc", "proxy=http://me:S@p.example:8/\n", "proxy=http://p.example:8/\n"],
  [".yarnrc", '"//r.example/:_authToken" "S"\nregistry "https://r.example/"\n', 'registry "https://r.example/"\n'],
  [
    ".yarnrc.yml",
    "npmScopes:\n  corp:\n    npmAuthToken: >\n      S\n    npmAlwaysAuth: true\nnpmAuthIdent: 'S'\n",
    "npmScopes:\n  corp:\n    npmAlwaysAuth: true\n",
  ],
  [".yarnrc.yml", "npmScopes: { corp: { npmAuthToken: S } }\nenableScripts: false\n", "enableScripts: false\n"],
  [
    ".bunfig.toml",
    '[install]\nregistry = { url = "https://r.example", token = "S" }\n',
    '[install]\nregistry = { url = "https://r.example"}\n',
  ],
  [
    "pip.conf",
    "[global]\nextra-index-url =\n  https://S@a.example/s\n  https://b.example/s?key=S\n",
    "[global]\nextra-index-url =\n  https://a.example/s\n  https://b.example/s\n",
  ],
  [
    "config.toml",
    '[registries.token-corp]\ntoken = """\nS\n"""\nindex = "sparse+https://r.example/"\n',
    '[registries.token-corp]\nindex = "sparse+https://r.example/"\n',
  ],
  ["config.toml", 'registry.token = "S"\n[env]\nAPI_KEY = [\n"S",\n]\nA = "b" # password: S\n', '[env]\nA = "b"\n'],
  [
    "env",
    "GOPROXY=https://me:S@a.example,https://me:S@b.example|direct\n",
    "GOPROXY=https://a.example,https://b.example|direct\n",
  ],
  [
    "gradle.properties",
    "org.gradle.jvmargs=-Dtrust.password=S\nsigning.password=a\\\nS\norg.gradle.caching=true\n",
    "org.gradle.caching=true\n",
  ],
  [
    "settings.xml",
    "<s><servers><server><id>S</id></server></servers><!-- S --><p><password><![CDATA[S]]></password><url>https://me:S@r.example/</url></p></s>",
    "<s><p><url>https://r.example/</url></p></s>",
  ],
  [
    "pip.conf",
    "proxy = me:S@p.example:8\nindex-url = https://me:a/S@r.example:8/@a\n",
    "proxy = p.example:8\nindex-url = https://r.example:8/@a\n",
  ],
  [".npmrc", "@a:registry=https://r.example:8/@a/\n", "@a:registry=https://r.example:8/@a/\n"],
  ["config.toml", '[env.MY_TOKEN]\nvalue = "S"\nforce = true\n[env.A]\nvalue = "b"\n', '[env.A]\nvalue = "b"\n'],
  [
    "config.toml",
    '[alias]\np = "publish --token a.S"\nq = ["publish", "--token", "S"]\nb = "build --locked"\n',
    '[alias]\nb = "build --locked"\n',
  ],
  ["pip.conf", "proxy = me:S@proxy.test\nproxy=me:S@proxy\n", "proxy = proxy.test\nproxy=proxy\n"],
  ["pip.conf", "index-url = https://me@corp.test:a/S@r.example/\n", "index-url = https://r.example/\n"],
  ["env", "GOPROXY=https://a.example,https://me:S@b.example\n", "GOPROXY=https://a.example,https://b.example\n"],
  [
    ".yarnrc.yml",
    'npmScopes:\n  auth:\n    npmAuthToken: S\n    npmRegistryServer: "https://me:S@r.example/"\n    other: S\n  b:\n    c: d\n',
    'npmScopes:\n  auth:\n    npmRegistryServer: "https://r.example/"\n  b:\n    c: d\n',
  ],
  [
    ".bunfig.toml",
    '[install.scopes]\nauth = "https://me:S@r.example/"\n"@token" = { token = "S", url = "https://r.example/" }\n',
    '[install.scopes]\nauth = "https://r.example/"\n"@token" = { url = "https://r.example/" }\n',
  ],
  ["gradle.properties", "org.gradle.jvmargs=-Xmx1g -Dtrust.password=S\n", "org.gradle.jvmargs=-Xmx1g\n"],
  ["init.gradle", 'maven { credentials { password "S" } }\n', ""],
];

Deno.test("settings lose their secrets and keep the rest, whatever the secret and the line ends", async () => {
  const secrets = fc.stringMatching(/^[a-zA-Z0-9][\w+=.-]{3,40}$/);
  await fc.assert(
    fc.property(secrets, fc.boolean(), (secret, isWindows) => {
      const saved = (text) => isWindows ? text.replaceAll("\n", "\r\n") : text;
      for (const [name, text, expected] of FILES) {
        const whole = (isWindows ? "\uFEFF" : "") + saved(text.replace(/\bS\b/g, secret));
        assert.equal(withoutSecrets(name, whole, unknown).replace("\uFEFF", "").replaceAll("\r", ""), expected, whole);
      }
    }),
    { seed: 1, numRuns: 200 },
  );
});

Deno.test("settings with no secret stay as they are", () => {
  const texts = [
    ...FILES.map(([name, , clean]) => [name, clean]),
    ...["CompanyPackages2024", "NPMCompanyFeed2024", "My-Team_Releases-v2"]
      .map((feed) => [".npmrc", `registry=https://r.example/${feed}/npm/\n`]),
    [".tool-versions", "npm:prettier@3.1.0 latest\n"],
    ["config.toml", '[source.auth]\nreplace-with = "vendored"\n'],
    [".npmrc", "init-author-name=A\nalways-auth=true\ncafile=/etc/ssl/corp.pem\n"],
    ["config.toml", '# The token is elsewhere.\n[registry]\nglobal-credential-providers = ["cargo:token"]\n'],
    ["config.toml", '[target.x86_64-unknown-linux-gnu]\nrustflags = [\n  "-C", "link-arg=-fuse-ld=mold",\n]\n'],
  ];
  for (const [name, text] of texts) assert.equal(withoutSecrets(name, text, unknown), text);
});

Deno.test("a secret is also told by its looks, by its value, and by a list of what may stay", () => {
  const clean = (text, isKnown = unknown, only) => withoutSecrets("config.toml", text, isKnown, only);
  assert.equal(clean(`a = "https://r.example/${RANDOM}/b"\n`), 'a = "https://r.example/withheld/b"\n');
  assert.equal(clean(`a = "${RANDOM}"\nb = 1\n`), "b = 1\n");
  assert.equal(clean("a = known\nb = 1\n", (text) => text.includes("known")), "b = 1\n");
  assert.equal(clean("[tools]\nnode = 1\n[env]\nA = 1\nB = true\n", unknown, /^tools\b/), "[tools]\nnode = 1\n");
});

Deno.test("hex digits and UUIDs leave a registry's path and comments", () => {
  fc.assert(
    fc.property(fc.oneof(fc.uuid(), fc.stringMatching(/^[0-9a-f]{40}$/)), (token) => {
      const text = `# was ${token}\nregistry=https://r.example/${token}/ ; ${token}\n//r.example/${token}/:email=a\n`;
      assert.equal(withoutSecrets(".npmrc", text, unknown), "registry=https://r.example/withheld/\n");
    }),
    { seed: 1 },
  );
  const isKnown = (text) => text.includes("known");
  assert.equal(withoutSecrets(".npmrc", "a=https://r.example/known/\n", isKnown), "a=https://r.example/withheld/\n");
});

Deno.test("a variable loses its login, or is left out", () => {
  const variables = [
    ["PIP_INDEX_URL", "https://me:pw@r.example/simple", "https://r.example/simple"],
    ["GOFLAGS", "-mod=mod", "-mod=mod"],
    ["MAVEN_OPTS", "-Xmx1g -Drepo.password=pw", "-Xmx1g"],
    ["MAVEN_OPTS", "-Drepo.password=pw", undefined],
    ["MAVEN_ARGS", "-B --password pw", undefined],
    ["JAVA_TOOL_OPTIONS", '-Djavax.net.ssl.trustStorePassword="a b" -Dhttps.proxyHost=p', "-Dhttps.proxyHost=p"],
    ["PIP_PROXY", "me:pw@proxy", "proxy"],
    ["CARGO_REGISTRIES_AUTH_INDEX", "sparse+https://r.example/", "sparse+https://r.example/"],
    ...["npm_config_//r.example/:_authToken", "UV_INDEX_CORP_PASSWORD", "CARGO_REGISTRIES_CORP_TOKEN"]
      .concat("POETRY_PYPI_TOKEN_PYPI", "YARN_NPM_AUTH_IDENT").map((name) => [name, "pw", undefined]),
  ];
  assert.deepEqual(variables.map(([name, value]) => [name, value, cleanVariable(name, value, unknown)]), variables);
});
