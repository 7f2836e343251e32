import { type GitSetup, ourVariables } from "../../git/run.ts";

/** The user's own settings apply, for their credentials and proxy. Variables that name a repository must not. */
const KEPT_VARIABLES = /^(?!GIT_)|^GIT_(CONFIG_|SSL_|SSH|ASKPASS|EXEC_PATH)/;

/** How git runs on the bare repository `folder`, which exists to fetch `location`. */
export function fetching(folder: string, location: string): GitSetup {
  const env = {
    ...ourVariables(KEPT_VARIABLES),
    GIT_DIR: folder,
    // Only the user's own `insteadOf` can turn an address into one of the other kinds.
    GIT_ALLOW_PROTOCOL: location.startsWith("http://") ? "http" : "https:ssh:file",
    GIT_TERMINAL_PROMPT: "0",
  };
  const settings = [
    "gc.auto=0",
    "maintenance.auto=false",
    // Everything arrives as one pack, whose size can be watched.
    "fetch.unpackLimit=1",
    // Git cannot be told to check where a redirect leads. GitHub redirects only to a repository's new name.
    `http.followRedirects=${location.startsWith("https://github.com/") ? "initial" : "false"}`,
  ];
  return { cwd: folder, env, settings };
}
