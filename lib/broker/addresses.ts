import ipaddr from "ipaddr.js";
import { lookup } from "node:dns/promises";
import { isIP } from "node:net";

/** The addresses of a host name. */
export type Resolver = (host: string) => Promise<string[]>;

const systemResolver: Resolver = async (host) => (await lookup(host, { all: true })).map(({ address }) => address);

/** What a URL's `hostname` stands for. Names under `localhost` are loopback whatever DNS says (RFC 6761). */
export async function addressesOf(hostname: string, resolve: Resolver = systemResolver): Promise<string[]> {
  const host = hostname.replace(/^\[(.*)\]$/, "$1");
  if (isIP(host)) return [host];
  return /(^|\.)localhost\.?$/.test(host) ? ["127.0.0.1", "::1"] : await resolve(host);
}

/** Whether an address is on the open internet. An IPv6 form of an IPv4 address is judged by the address inside. */
export function isPublicAddress(address: string): boolean {
  if (!ipaddr.isValid(address)) return false;
  const parsed = ipaddr.process(address);
  if (parsed.kind() === "ipv4") return parsed.range() === "unicast";
  // On an IPv6-only network, NAT64 is how every IPv4 host is reached.
  if (parsed.match(ipaddr.parseCIDR("64:ff9b::/96"))) return isPublicAddress(parsed.toByteArray().slice(12).join("."));
  return parsed.range() === "unicast" && parsed.match(ipaddr.parseCIDR("2000::/3"));
}
