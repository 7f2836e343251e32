#!/bin/sh
# Installs into .tools what the tests of real agents and the benchmark need: the four agents and the two peers.
# What is already there at the right version is left alone.
set -eu

PACKAGES="
  @agentclientprotocol/claude-agent-acp@0.117.1
  @agentclientprotocol/codex-acp@2.14.1
  @openai/codex@0.177.4
  @google/gemini-cli@0.72.0
  opencode-ai@1.19.6
  acpx@0.28.0
  skills@1.8.1
"

tools=$(cd "$(dirname "$0")/.." && pwd)/.tools

if ! node -e 'process.exit(parseInt(process.versions.node) >= 26 ? 0 : 1)'; then
  echo "Cannot install the agents: put Node 26 or later on PATH" >&2
  exit 1
fi

has_packages() {
  for package in $PACKAGES; do
    grep -qs "\"version\": \"${package##*@}\"" "$tools/npm/node_modules/${package%@*}/package.json" || return 1
  done
}

# In a folder of its own until it is whole, so that an interrupted install is never taken for a finished one.
install_packages() {
  staging=$tools/npm.partial
  rm -rf "$staging"
  mkdir "$staging"
  # shellcheck disable=SC2086 # One word for each package.
  npm install --prefix "$staging" --save-exact --ignore-scripts --no-audit --no-fund $PACKAGES
  # The one install script that is needed: it puts OpenCode's binary in place.
  (cd "$staging/node_modules/opencode-ai" && node postinstall.mjs)
  rm -rf "$tools/npm"
  mv "$staging" "$tools/npm"
}

# Tests run with a PATH of their own, on which they find Node here.
mkdir -p "$tools/node/bin"
ln -sf "$(node -p process.execPath)" "$tools/node/bin/node"
has_packages || install_packages
echo "The agents and peers are in $tools, with Node $(node --version)"
