import * as fc from "fast-check";
import assert from "node:assert/strict";
import { posix } from "node:path";
import { unescape } from "node:querystring";
import { isPublicAddress } from "../../lib/broker/addresses.ts";
import { matchesPrefix } from "../../lib/broker/prefixes.ts";

const PREFIX = "https://api.test/tasks";
const matches = (url, prefix = PREFIX) => matchesPrefix(new URL(url, PREFIX), prefix);
const words = (text) => text.trim().split(/\s+/);

Deno.test("a prefix matches scheme, host, port and whole segments", () => {
  const inside = `/tasks /tasks/ /tasks/1?next=../x /tasks/a/../b HTTPS://API.TEST:443/tasks /tasks/group%2Fproject
    /tasks/a..b /tasks/100%25 /tasks/%E6%97%A5 /tasks/v1...v2 /tasks/.hidden`;
  const outside = `/ /tasks2 /Tasks /tasks;x /tasks%2Fx /%74asks http://api.test/tasks https://api.test:444/tasks
    https://api.test.other.test/tasks https://api.test@other.test/tasks /tasks/../admin /tasks/%2e%2e/admin
    /tasks/..%2fadmin /tasks/..%5Cadmin /tasks/..;/admin /tasks/%252e%252e/admin /tasks/%c0%ae%c0%ae/admin
    /tasks/..%20/admin /tasks/．．/admin /tasks/.%00./admin /tasks/%u002e%u002e/admin /tasks/%%32%65%%32%65/admin`;
  for (const url of words(inside)) assert.ok(matches(url) && matches(url, `${PREFIX}/`), url);
  for (const url of words(outside)) assert.ok(!matches(url), url);
  assert.ok(matches("https://any.test/", "https://") && !matches("http://any.test/", "https://"));
  assert.ok(matches("/any", "https://api.test") && !matches("https://api.test2/", "https://api.test"));
});

Deno.test("no server's reading of an accepted path leaves the prefix", () => {
  const piece = fc.constantFrom(...words("/ / . .. %2e %2E %252e %2f %252f %5c \\ ; %3b %20 a tasks %25 2e"));
  const step = fc.constantFrom(
    unescape,
    (path) => path.replaceAll("\\", "/"),
    (path) => path.replaceAll(/;[^/]*/g, ""),
    (path) => path.replaceAll(/ +(?=\/|$)/g, ""),
  );
  let accepted = 0;
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 7 }), fc.array(step, { maxLength: 4 }), (pieces, steps) => {
      const url = new URL(`${PREFIX}/${pieces.join("")}`);
      if (!matchesPrefix(url, PREFIX)) return;
      accepted++;
      assert.match(posix.normalize(steps.reduce((path, read) => read(path), url.pathname)), /^\/tasks(\/|$)/);
    }),
    { seed: 5, numRuns: 10_000 },
  );
  assert.ok(accepted > 5000);
});

Deno.test("private and reserved addresses are known in IPv4, IPv6 and their mixed forms", () => {
  const barred = `127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.0.1 100.64.0.1 224.0.0.1 255.255.255.255
    ::1 :: fe80::1 fd00::1 ff02::1 ::ffff:127.0.0.1 ::ffff:a00:1 ::7f00:1 64:ff9b::a00:1 2002:7f00:1:: nonsense`;
  for (const address of words(barred)) assert.ok(!isPublicAddress(address), address);
  for (const address of words("8.8.8.8 172.32.0.1 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::808:808")) {
    assert.ok(isPublicAddress(address), address);
  }
});
