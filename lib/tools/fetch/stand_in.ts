// `mistermorph` inside a sandbox. It is a shell script, since neither our program nor its runtime need be in there.
// It knows nothing of `fetch`: it sends its arguments out, and does as it is told with its own files and streams.
import { forShell } from "../../base/errors.ts";
import { refusalOf } from "../../broker/grants.ts";

/** Each of its messages is base64, and ends in one of these. */
export const ENDINGS = { done: ".", missing: "?", refused: "!" };

/** What it can be told. Each step has a path or a number, a text, and maybe bytes. */
export type Step = "read" | "check" | "save" | "end";

/** With no `address` the run has no auth profile, and nothing listens. */
export function standInScript(address?: { port: number; token: string }): string {
  return `#!/usr/bin/env bash
${address ? relaying(address.port, address.token) : REFUSING}
unset MORPH_FETCH
IFS=:
set -f
for folder in $PATH; do
  [[ -x $folder/mistermorph && ! $folder/mistermorph -ef $0 ]] && PATH=\${PATH//"\${0%/*}:"} exec "$folder/mistermorph" "$@"
done
echo "error: In this sandbox mistermorph offers only: fetch --auth-profile ID URL" >&2
exit 127
`;
}

const REFUSING = `for word; do
  [[ $1 = fetch && ($last = --auth-profile || $word = --auth-profile=*) ]] && {
    printf ${forShell(`error: ${refusalOf([], "%s")}\\n`)} "\${word#--auth-profile=}" >&2
    exit 1
  }
  last=$word
done`;

/** The two sides take turns, so a program that reads ahead finds nothing more to read. */
function relaying(port: number, token: string): string {
  return `if [[ $1 = fetch ]]; then
  [[ -t 1 ]] && output=terminal || output=pipe
  ending=.
  exec 3<>/dev/tcp/127.0.0.1/${port} || exit
  printf '%s\\0' ${token} "$output" "$PWD" "$HOME" "\${@:2}" | base64 >&3
  while printf %s "$ending" >&3; do
    for field in step value text; do IFS= read -r -d '' $field <&3 || break 2; done
    ending=.
    case $step in
      read) if [[ $value = - ]]; then base64 >&3
        elif [[ -e $value ]]; then [[ ! -d $value ]] && base64 <"$value" >&3
        else ending='?'; fi ;;
      check) folder=\${value%/*}
        until [[ -e $folder || ! $folder ]]; do folder=\${folder%/*}; done
        [[ ! -e $value || -f $value && -w $value ]] && true >"$folder/.fetch.$$" && rm "$folder/.fetch.$$" ;;
      save) [[ -L $value ]] && value=$(readlink -f "$value")
        { ((text == 0)) || head -c "$text" <&3; } | {
          mkdir -p "\${value%/*}/"
          [[ -e $value ]] && cp -p "$value" "$value.$$"
          cat >"$value.$$" && mv "$value.$$" "$value" || { cat >/dev/null; rm -f "$value.$$"; false; }
        } ;;
      end) cat <&3 || exit; printf %s "$text" >&4; exit "$value" ;;
    esac 4>&2 2>/dev/null || ending='!'
  done
  echo "error: Cannot fetch: the run's broker has gone" >&2
  exit 1
fi`;
}
