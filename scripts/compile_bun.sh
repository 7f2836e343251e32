#!/bin/sh
# compile_bun.sh BUN OUTPUT [--bytecode FLAG...] builds the single binary with that Bun.
# On Linux x64 it is machine code, which is faster, unless bytecode is asked for. Bun cannot cross-compile machine code.
set -eu
bun=$1 output=$2
shift 2
scripts=$(dirname "$0")

if [ $# = 0 ] && [ "$(uname -sm)" = "Linux x86_64" ]; then
  # That compiler is experimental and we parse what agents send, so every index is checked where it is used.
  # Its other hardening, proof-checks, makes tight loops eight times slower.
  set -- --aot --aot-harden=bounds-checks --tsconfig-override "$scripts/bun_tsconfig.json"
else
  # With splitting, a command pays only for the libraries that it imports.
  set -- --bytecode --splitting --min-chunk-size=50000 --format=esm "$@"
fi

# Without the two --no-compile flags the binary would run a checkout's bunfig.toml and load its .env.
if ! log=$("$bun" build "$scripts/../main.ts" --compile --minify --no-compile-autoload-bunfig --no-compile-autoload-dotenv \
  --outfile "$output" "$@" 2>&1); then
  printf '%s\n' "$log" >&2
  exit 1
fi
echo "Built $output"
