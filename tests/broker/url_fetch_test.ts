import assert from "node:assert/strict";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { secretsOf } from "../../lib/broker/secrets.ts";
import { configSchema } from "../../lib/config/schema.ts";
import { urlFetchTool } from "../../lib/tools/url_fetch.ts";
import { until, World } from "../support/cli.ts";
import { apiConfig, ENCODINGS, KEY, startApi } from "./api.ts";

/** The tool for an API whose host name, api.test, only the injected resolver knows. */
async function setUp({ profile, tree, grant = ["api"], policy } = {}) {
  const api = await startApi();
  const origin = `http://api.test:${api.port}`;
  const config = configSchema.parse({ ...apiConfig(origin, { credential: { secret: KEY }, ...profile }), ...tree });
  const [events, lookups] = [[], []];
  const tool = urlFetchTool({
    config,
    grant,
    redactor: secretsOf(config).redactor,
    onEvent: (event) => events.push(event),
    resolve: (host) => (lookups.push(host), Promise.resolve(["127.0.0.1"])),
  }, policy && { policy: () => policy, resolve: (path) => resolve(policy.cwd, path) });
  const fetch = (path, input, signal = new AbortController().signal) =>
    tool.call({ url: new URL(path, origin).href, auth_profile: "api", ...input }, { signal, progress: () => {} });
  return { ...api, origin, config, events, lookups, fetch };
}

Deno.test("the API gets the key as a bearer token, and no echo of it comes back", async () => {
  await using api = await setUp();
  const { body } = await api.fetch("/v1/echo", { method: "post", body: { a: 1 } });
  assert.equal(body.split("[redacted]").length - 1, Object.keys(ENCODINGS).length, body);
  const [{ headers, body: sent }] = api.requests;
  assert.deepEqual([headers.authorization, headers["content-type"], sent], [
    `Bearer ${KEY}`,
    "application/json",
    '{"a":1}',
  ]);
  assert.deepEqual(api.events, [{
    type: "fetch",
    profile: "api",
    method: "POST",
    url: `${api.origin}/v1/echo`,
    status: 200,
  }]);
  assert.deepEqual(api.lookups, ["api.test"]);
  assert.equal((await api.fetch("/v1/utf16")).body, "key: [redacted]");
  assert.equal((await api.fetch("/v1/padded", { max_bytes: 20 })).body, "0123456789[redacted]");
  await assert.rejects(api.fetch("/v1/fail"), /answered 401\nbad key \[redacted\]$/);
  await assert.rejects(
    api.fetch("/v1/redirect?to=/KEY"),
    /redirect to "http:.*\/\[redacted\]"; follow_redirects is off/,
  );
});

Deno.test("inject sets another header or format", async () => {
  const cases = [
    [{ name: "X-Key" }, "x-key", KEY],
    [{ name: "X-Key", format: "bearer" }, "x-key", `Bearer ${KEY}`],
    [{ format: "basic" }, "authorization", `Basic ${btoa(KEY)}`],
  ];
  for (const [inject, name, value] of cases) {
    await using api = await setUp({ profile: { bindings: { url_fetch: { inject } } } });
    await api.fetch("/v1");
    assert.equal(api.requests[0].headers[name], value);
    await assert.rejects(api.fetch("/v1", { headers: { [name]: "mine" } }), /only from an auth profile/);
  }
});

Deno.test("what the profile does not allow is refused before any lookup", async () => {
  const bindings = {
    url_fetch: { allow_user_headers: true, user_header_allowlist: ["X-Version", "Range", "Cookie", "Host"] },
  };
  await using api = await setUp({ profile: { bindings } });
  const cases = [
    ["/v2", {}, /outside the URL prefixes/],
    ["/v1/..%2fadmin", {}, /outside the URL prefixes/],
    ["/v1", { method: "DELETE" }, /method "DELETE"/],
    ["/v1?_method=delete", {}, /method "delete"/],
    ["/v1", { auth_profile: "other" }, /this run has api/],
    ["/v1", { auth_profile: "" }, /outside the URL prefixes of guard/],
    ["/v1", { url: `http://me:pw@api.test:${api.port}/v1` }, /user name or password/],
    ["/v1", { url: "api.test/v1" }, /expected a URL/],
    ["/v1", { headers: { Range: "bytes=0-3" } }, /slices/],
    ["/v1", { headers: { COOKIE: "a" } }, /only from an auth profile/],
    ["/v1", { headers: { Host: "other.test" } }, /how the request is sent/],
    ["/v1", { headers: { "X-Other": "a" } }, /headers allowed are/],
    ["/v1", { headers: { Accept: "a\r\nX: b" } }, /not printable/],
  ];
  for (const [path, input, message] of cases) await assert.rejects(api.fetch(path, input), message);
  assert.deepEqual([api.requests, api.lookups], [[], []]);
  assert.equal(api.events.filter(({ status, error }) => status === 0 && error).length, cases.length);
  await api.fetch("/v1", { headers: { "x-version": "2" } });
  assert.equal(api.requests[0].headers["x-version"], "2");

  await using ungranted = await setUp({ grant: [] });
  await assert.rejects(ungranted.fetch("/v1"), /this run has none/);
});

Deno.test("a written binding admits no headers unless it says so, and a profile without one the usual ones", async () => {
  await using written = await setUp({ profile: { bindings: { url_fetch: { inject: { name: "X-Key" } } } } });
  await assert.rejects(written.fetch("/v1", { headers: { Accept: "a" } }), /allow_user_headers off/);
  await written.fetch("/v1", { body: "{}" });
  assert.deepEqual(written.requests.map(({ headers }) => headers["content-type"]), ["application/json"]);
  await using plain = await setUp();
  await plain.fetch("/v1", { headers: { Accept: "a" } });
  assert.equal(plain.requests[0].headers.accept, "a");
});

Deno.test("a name that resolves to a private address is refused by default, with or without a profile", async () => {
  const tree = { guard: { network: { url_fetch: { allowed_url_prefixes: ["http://"] } } } };
  await using api = await setUp({ profile: { allow: { deny_private_ips: undefined } }, tree });
  await assert.rejects(api.fetch("/v1"), /127.0.0.1 is a private .*deny_private_ips in auth_profiles.api.allow/);
  for (const host of ["api.test", "localhost", "2130706433", "0x7f.1", "[::1]", "[::ffff:127.0.0.1]"]) {
    await assert.rejects(api.fetch(`http://${host}:${api.port}/`, { auth_profile: "" }), /private .* in guard/);
  }
  assert.deepEqual(api.requests, []);
});

Deno.test("each redirect is checked again, and the key never changes origin", async () => {
  await using other = await startApi();
  const url_fetch = { allowed_url_prefixes: ["http://"], follow_redirects: true, deny_private_ips: false };
  await using api = await setUp({
    profile: { allow: { follow_redirects: true } },
    tree: { guard: { network: { url_fetch } } },
  });
  api.config.auth_profiles.api.allow.url_prefixes.push(other.origin);
  assert.equal((await api.fetch("/v1/redirect?to=/v1/next", { body: "a" })).url, `${api.origin}/v1/next`);
  assert.deepEqual(api.events.map(({ method, status }) => [method, status]), [["POST", 302], ["GET", 200]]);
  assert.equal(api.requests[1].headers.authorization, `Bearer ${KEY}`);
  await api.fetch("/v1/redirect?to=/v1/next&status=307", { body: "kept" });
  assert.equal(api.requests.at(-1).body, "kept");
  await assert.rejects(api.fetch("/v1/redirect?to=/admin/KEY"), /admin\/\[redacted\]": it is outside/);
  await assert.rejects(api.fetch("/v1/loop"), /more than 3 redirects/);
  await assert.rejects(api.fetch(`/v1/redirect?to=${other.origin}/KEY`), /the key stays with/);
  assert.deepEqual(other.requests, []);
  assert.doesNotMatch(JSON.stringify(api.events), /Zq8/);
  assert.equal((await api.fetch(`/v1/redirect?to=${other.origin}/`, { auth_profile: "" })).body, "ok");
});

Deno.test("bodies are decoded, and capped after decompression by limits that a model can only lower", async () => {
  await using api = await setUp();
  const { body, truncated } = await api.fetch("/v1/gzip", { max_bytes: 1e9 });
  assert.deepEqual([body.length, truncated], [512 * 1024, true]);
  assert.equal((await api.fetch("/v1/say?text=abc", { max_bytes: 3 })).truncated, false);
  assert.equal((await api.fetch("/v1/brotli")).body, "unpacked");
  assert.equal((await api.fetch("/v1/japanese")).body, "日本");
  assert.match((await api.fetch("/v1/binary")).body, /bytes that are not text/);
  assert.equal(
    (await api.fetch("/v1/page")).body,
    `Title\n\n[redacted]\n\nDocs [${api.origin}/docs]\n\na | b\nc | d`,
  );
  assert.match((await api.fetch("/v1/nested")).body, /^top/);
  await assert.rejects(api.fetch("/v1/broken"), /closed before the response was complete/);

  await using hurried = await setUp({ tree: { tools: { url_fetch: { timeout: "50ms" } } } });
  await assert.rejects(hurried.fetch("/v1/hang", { timeout_seconds: 600 }), /timed out after 50ms/);
});

Deno.test("cancelling a call closes its connection", async () => {
  await using api = await setUp();
  const controller = new AbortController();
  const call = api.fetch("/v1/hang", {}, controller.signal);
  await until(() => api.requests.length);
  controller.abort(new Error("stop"));
  await assert.rejects(call, /stop/);
  await until(() => api.requests[0].closed);
});

Deno.test("a download is redacted, whole or absent, and stays in the write roots", async () => {
  const world = new World("deno");
  try {
    const policy = { cwd: world.project, readRoots: [world.root], writeRoots: [world.project], denyPaths: [] };
    await using api = await setUp({ policy, tree: { tools: { url_fetch: { max_bytes_download: 1000 } } } });
    symlinkSync(world.outside, join(world.project, "link"));
    for (const download_path of ["../outside/a", "link/a", join(world.outside, "a")]) {
      await assert.rejects(api.fetch("/v1", { download_path }), { code: "denied" });
    }
    await assert.rejects(api.fetch("/v1", { download_path: "." }), /not a regular file/);
    assert.deepEqual(api.requests, []);
    const { download_path } = await api.fetch("/v1/binary", { download_path: "out/a.bin" });
    assert.equal(readFileSync(download_path, "latin1"), "\0\xff\xfe[redacted]");
    await assert.rejects(api.fetch("/v1/gzip", { download_path: "b" }), /over 1000 bytes/);
    await assert.rejects(api.fetch("/v1/fail", { download_path: "b" }), /401/);
    assert.ok(!existsSync(join(world.project, "b")));
  } finally {
    await world.dispose();
  }
});
