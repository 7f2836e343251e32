import type { Layout } from "../layout.ts";
import { deepestRoot, foldersBetween, outermost } from "../links.ts";

/** Name lookup, certificates, logging and preferences. The keychain, the pasteboard and launchd are not among them. */
const SERVICES = [
  "com.apple.system.opendirectoryd.libinfo",
  "com.apple.system.opendirectoryd.membership",
  "com.apple.system.notification_center",
  "com.apple.system.logger",
  "com.apple.logd",
  "com.apple.bsd.dirhelper",
  "com.apple.trustd",
  "com.apple.trustd.agent",
  "com.apple.ocspd",
  "com.apple.networkd",
  "com.apple.SystemConfiguration.configd",
  "com.apple.SystemConfiguration.DNSConfiguration",
  "com.apple.FSEvents",
  "com.apple.cfprefsd.agent",
  "com.apple.cfprefsd.daemon",
];
const DEVICES = ["null", "zero", "random", "urandom", "dtracehelper"].map((name) => `/dev/${name}`);

const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&")}"`;
const under = (path: string): string => `(subpath ${quoted(path)})`;
const exactly = (path: string): string => `(literal ${quoted(path)})`;

/** In Seatbelt's language, where the last rule that matches decides. So paths go from outermost to deepest. */
export function seatbeltProfile(layout: Layout): string {
  const frozen = [...layout.protected, ...layout.sealed];
  const writable = outermost(layout.writable);
  const pinned = [...frozen, ...layout.hidden].flatMap((path) => {
    const root = deepestRoot(path, writable);
    return root === undefined ? [] : [root, ...foldersBetween(root, path)];
  });
  const rules = (paths: string[], rule: string): [string, string][] =>
    paths.map((path) => [path, `(${rule} ${under(path)})`]);
  const byPath = [
    ...rules(layout.readable, "allow file-read*"),
    ...rules(layout.writable, "allow file-read* file-write* network-bind network-outbound"),
    ...rules(frozen, "deny file-write*"),
    ...rules([...layout.hidden, ...layout.sockets], "deny file-read-data file-write* network-outbound"),
  ].sort(([a], [b]) => a.length - b.length);
  return [
    "(version 1)",
    "(deny default)",
    "(allow process-exec process-fork file-map-executable file-read-metadata ipc-posix-sem system-socket)",
    "(allow signal process-info* (target same-sandbox))",
    "(allow sysctl-read)",
    // This one gives any process's environment.
    '(deny sysctl-read (sysctl-name-prefix "kern.procargs"))',
    `(allow mach-lookup ${SERVICES.map((name) => `(global-name ${quoted(name)})`).join(" ")})`,
    // Managed preferences come through shared memory, and some programs stop if they cannot read them.
    '(allow ipc-posix-shm-read* (ipc-posix-name-prefix "apple.cfprefs."))',
    '(allow network-bind network-inbound (local ip "*:*"))',
    `(allow network-outbound (remote ip "*:*") ${exactly("/private/var/run/mDNSResponder")})`,
    `(allow file-read* ${exactly("/")})`,
    `(allow file-read* file-write-data file-ioctl ${DEVICES.map(exactly).join(" ")} ${under("/dev/fd")})`,
    ...layout.listable.map((path) => `(allow file-read-data (require-all ${under(path)} (vnode-type DIRECTORY)))`),
    ...byPath.map(([, rule]) => rule),
    // Renaming a folder would carry what is in it out from under its rule.
    ...[...new Set(pinned)].map((folder) => `(deny file-write-unlink ${exactly(folder)})`),
  ].join("\n");
}
