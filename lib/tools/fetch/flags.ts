import { Command } from "@commander-js/extra-typings";
import { countFlag, durationFlag, repeatable } from "../../base/flag_values.ts";

/** Its type is inferred from the flags. */
export function fetchCommand() {
  return new Command("fetch")
    .description("make an HTTP request, with a key that is kept out of the response")
    .argument("<url>", "the http or https URL")
    .option("--auth-profile <id>", "add this profile's key; it must be in secrets.allow_profiles")
    .option("-X, --method <method>", "GET, POST, PUT, PATCH or DELETE (default: GET, or POST with --data)")
    .option("-H, --header <header>", 'a header, as "Name: value"; may be repeated', repeatable)
    .option("-d, --data <body>", "the request body; @FILE reads a file, and @- reads stdin")
    .option("-o, --output <file>", "save the body to a file")
    .option("--raw", "print HTML as it is, not as text")
    .option("--max-bytes <count>", "the most to read (default: tools.url_fetch.max_bytes)", countFlag)
    .option("--timeout <duration>", "the longest to wait (default: tools.url_fetch.timeout)", durationFlag)
    .option("--json", "print the url_fetch tool's result");
}

export type FetchFlags = ReturnType<ReturnType<typeof fetchCommand>["opts"]>;
