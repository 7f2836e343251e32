#!/bin/sh
# Builds a binary for each platform into dist/release, with their checksums. Run `deno install` first.
set -eu
cd "$(dirname "$0")/.."

bun=$PWD/node_modules/bun/bin/bun.exe
release=dist/release
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -rf "$release"
mkdir -p "$release"

for platform in linux-x64 linux-arm64 darwin-x64 darwin-arm64; do
  if [ "$platform" = "$(node -p 'process.platform + "-" + process.arch')" ]; then
    sh scripts/compile_bun.sh "$bun" "$work/mistermorph" >/dev/null
  else
    # Through npm, which checks the download and honours a mirror. Bun would fetch the runtime by itself.
    runtime=@oven/bun-$(echo "$platform" | sed s/arm64/aarch64/)@$("$bun" --version)
    tar -xzf "$work/$(npm pack --silent --pack-destination "$work" "$runtime")" -C "$work"
    sh scripts/compile_bun.sh "$bun" "$work/mistermorph" \
      --bytecode --target="bun-$platform" --compile-executable-path="$work/package/bin/bun" >/dev/null
  fi
  tar -czf "$release/mistermorph-$platform.tar.gz" -C "$work" mistermorph
done

cd "$release"
shasum -a 256 -- *.tar.gz >SHA256SUMS
cat SHA256SUMS
