#!/bin/sh
# compile_bun.sh BUN OUTPUT [FLAG...] builds the single binary with that Bun.
set -eu
bun=$1 output=$2
shift 2

# With splitting, a command pays only for the libraries that it imports.
# Most runs end before the JIT would pay for itself, so it holds back until lib/runtime/jit.ts lets it go.
# Without the two --no-compile flags the binary would run a checkout's bunfig.toml and load its .env.
exec "$bun" build "$(dirname "$0")/../main.ts" --compile --bytecode --splitting --min-chunk-size=50000 --format=esm --minify \
  --compile-jit-policy=32 --no-compile-autoload-bunfig --no-compile-autoload-dotenv --outfile "$output" "$@"
