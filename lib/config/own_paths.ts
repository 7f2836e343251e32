import type { Config } from "./schema.ts";

/** The places that hold our own files, which no confined program may change. */
export interface OwnPaths {
  configFile: string;
  stateFolder: string;
  cacheFolder: string;
}

export function ownPathsOf({ file, file_state_dir, file_cache_dir }: Config): OwnPaths {
  return { configFile: file, stateFolder: file_state_dir, cacheFolder: file_cache_dir };
}
