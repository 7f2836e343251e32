#!/bin/sh
# Installs into .tools the real toolchains that tests/toolchains runs; with `slow`, those of `deno task test:slow` too.
# It needs micromamba and npm. What is already there at the right versions is left alone.
set -eu

tools=$(cd "$(dirname "$0")/.." && pwd)/.tools

from_conda_forge() {
  micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "$@"
}

from_npm() {
  npm install --prefix "$folder" --save-exact --ignore-scripts --no-audit --no-fund "$@"
  # This puts pnpm's binary in place.
  if [ -f "$folder/node_modules/pnpm/install.js" ]; then (cd "$folder/node_modules/pnpm" && node install.js); fi
}

# The list is written last, so that an interrupted install is never taken for a finished one.
provide() {
  folder=$tools/$1 source=$2
  shift 2
  [ "$(cat "$folder/installed" 2>/dev/null)" != "$*" ] || return 0
  rm -rf "$folder"
  "$source" "$@"
  echo "$*" >"$folder/installed"
}

provide conda from_conda_forge go-nocgo=1.26.3 rust=1.96.0 python=3.15.1 pip=26.2.1 uv=0.12.21
provide pnpm from_npm pnpm@12.31.0
if [ "${1-}" = slow ]; then
  provide slow from_conda_forge gradle=9.3.1 maven=3.9.16 mise=2026.4.3 poetry=2.5.1
  provide yarn from_npm @yarnpkg/cli-dist@4.19.0
  provide older from_npm yarn@1.22.22 pnpm@10
fi
echo "The toolchains are in $tools"
