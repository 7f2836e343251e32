import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { connect } from "node:net";
import { cliTest, until } from "../support/cli.ts";
import { apiConfig, KEY, startApi } from "./api.ts";

async function setUp(world, profile) {
  const api = await startApi();
  world.defer(api.close);
  world.config(apiConfig(api.origin, profile));
  world.env.API_KEY = KEY;
  const args = (path, ...flags) => ["fetch", "--auth-profile", "api", ...flags, api.origin + path];
  return { ...api, args, fetch: (...words) => world.run(args(...words)) };
}

async function listen(world, server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  world.defer(() => server.close().closeAllConnections());
  return server.address().port;
}

cliTest("fetch prints or saves the redacted body, and its exit code says whether that is all of it", async (world) => {
  const api = await setUp(world);
  const posted = await world.run(api.args("/v1/padded", "-d", "@-", "-H", "Accept: text/plain"), { stdin: "[1]" });
  assert.deepEqual([posted.code, posted.stdout, posted.stderr], [0, "0123456789[redacted] and more", ""]);
  const [{ method, headers, body }] = api.requests;
  assert.deepEqual([method, headers.authorization, headers.accept, body], [
    "POST",
    `Bearer ${KEY}`,
    "text/plain",
    "[1]",
  ]);

  assert.match((await api.fetch("/v1/page")).stdout, /^Title\n\n\[redacted\]\n/);
  assert.equal((await api.fetch("/v1/japanese", "--json")).json.body, "日本");
  assert.equal((await api.fetch("/v1/gzip", "-o", "big.txt")).code, 0);
  assert.equal(world.read("big.txt").length, 4e6);

  const cut = await api.fetch("/v1/gzip");
  assert.deepEqual([cut.code, cut.stdout.length], [1, 512 * 1024]);
  assert.match(cut.stderr, /--max-bytes/);
  const { code, json } = await api.fetch("/v1/fail", "--json");
  assert.deepEqual([code, json.status, json.error_code, json.body], [1, 401, "http_error", "bad key [redacted]"]);
  assert.equal(json.content_type, "text/x; k=[redacted]");
  assert.equal((await api.fetch("/v1/broken")).code, 1);
  assert.equal((await api.fetch("/v1/hang", "--timeout", "50ms")).code, 124);
});

cliTest("fetch ends on Ctrl-C, and a terminal does not obey the body", async (world) => {
  const api = await setUp(world);
  const { child, done } = world.start(api.args("/v1/hang"));
  await until(() => api.requests.length);
  Deno.kill(child.pid, "SIGINT");
  assert.equal((await done).code, 130);
  await world.startInTerminal(api.args("/v1/say?text=%1b[2J")).shows("\\u{1b}[2J");
}, { runtimes: ["binary"] });

cliTest("fetch says what is wrong with a profile, and never shows its secret", async (world) => {
  const api = await setUp(world);
  const config = (profile) => apiConfig(api.origin, profile);
  const cases = [
    [{ ...config(), secrets: null }, KEY, 1, /add it to secrets.allow_profiles/],
    [config({ allow: { deny_private_ips: null } }), KEY, 1, /private or reserved/],
    [config({ credential: { secret: "${OTHER}" } }), KEY, 2, /OTHER is not set/],
    [config(), "", 2, /API_KEY is empty/],
    [config(), `${KEY}\nsecond line`, 2, /line break/],
    [config({ credential: "${API_KEY}" }), KEY, 2, /credential: expected keys/],
    [config({ credential: { kind: "api_key" } }), KEY, 2, /has no secret/],
    [config({ allow: { url_prefixes: ["https://*.test"] } }), KEY, 2, /url_prefixes\[0\].*no user, query or wildcard/],
    [config({ allow: { url_prefixes: ["${BASE}/v1"] } }), KEY, 2, /BASE is not set/],
    [config({ allow: { methods: [] } }), KEY, 2, /methods: the list is empty/],
    [config({ allow: { deny_private_ip: false } }), KEY, 2, /did you mean "deny_private_ips"/],
  ];
  for (const [tree, API_KEY, expected, message] of cases) {
    world.config(tree);
    const { code, stdout, stderr } = await world.run(api.args("/v1"), { env: { API_KEY } });
    assert.match(stderr, message);
    assert.doesNotMatch(stderr, /Zq8/);
    assert.deepEqual([code, stdout], [expected, ""], stderr);
  }
  assert.deepEqual(api.requests, []);
}, { runtimes: ["binary"] });

cliTest("https checks the certificate, and a proxy is used only where allow_proxy says so", async (world) => {
  const openssl = (name, ...flags) =>
    execFileSync("openssl", [
      ..."req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes".split(" "),
      ...["-keyout", `${name}.key`, "-out", `${name}.pem`, "-subj", `/CN=${name}`, ...flags],
    ], { cwd: world.project, stdio: "ignore" });
  openssl("ca");
  openssl(
    "api",
    ..."-CA ca.pem -CAkey ca.key -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE".split(" "),
  );
  const identity = { key: world.read("api.key"), cert: world.read("api.pem") };
  const port = await listen(
    world,
    createTlsServer(identity, (request, response) => response.end(request.headers.authorization)),
  );
  const tunnels = [];
  const proxy = createServer().on("connect", (request, socket) => {
    // Deno itself may ask the proxy for package metadata.
    if (request.url !== `localhost:${port}`) return socket.destroy();
    tunnels.push([request.url, request.headers.authorization]);
    const upstream = connect(port, "127.0.0.1", () => socket.write("HTTP/1.1 200 OK\r\n\r\n"));
    for (const [from, to] of [[socket, upstream], [upstream, socket]]) from.on("error", () => to.destroy()).pipe(to);
  });
  Object.assign(world.env, { API_KEY: KEY, HTTPS_PROXY: `http://127.0.0.1:${await listen(world, proxy)}` });
  const fetch = (allow, env = { NODE_EXTRA_CA_CERTS: `${world.project}/ca.pem` }) => {
    world.config(apiConfig(`https://localhost:${port}`, { allow }));
    return world.run(["fetch", "--auth-profile", "api", `https://localhost:${port}/v1`], { env });
  };

  assert.match((await fetch({}, {})).stderr, /certificate/i);
  assert.equal((await fetch({})).stdout, "Bearer [redacted]");
  assert.match((await fetch({ allow_proxy: true, deny_private_ips: true })).stderr, /private or reserved/);
  assert.deepEqual(tunnels, []);
  assert.equal((await fetch({ allow_proxy: true })).stdout, "Bearer [redacted]");
  assert.deepEqual(tunnels, [[`localhost:${port}`, undefined]]);
});
