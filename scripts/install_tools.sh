#!/bin/sh
# Installs into .tools what the tests of real agents and the benchmark need: the four agents, the two peers, and a Node
# that is new enough for them. What is already there at the right version is left alone.
set -eu

NODE_VERSION=24.16.0
LEAST_NODE_MAJOR=22
PACKAGES="
  @agentclientprotocol/claude-agent-acp@0.117.1
  @agentclientprotocol/codex-acp@2.14.1
  @openai/codex@0.177.4
  @google/gemini-cli@0.72.0
  opencode-ai@1.19.5
  acpx@0.19.1
  skills@1.7.4
"

tools=$(cd "$(dirname "$0")/.." && pwd)/.tools

is_new_enough() {
  "$1" -e "process.exit(parseInt(process.versions.node) >= $LEAST_NODE_MAJOR ? 0 : 1)" 2>/dev/null
}

install_node() {
  rm -rf "$tools/node"
  if is_new_enough node; then
    # Tests run with a PATH of their own, so even the user's Node has to be found here.
    mkdir -p "$tools/node/bin"
    ln -s "$(node -p process.execPath)" "$tools/node/bin/node"
  elif command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$tools/node" --override-channels --channel conda-forge "nodejs=$NODE_VERSION"
  else
    echo "Cannot install the agents: they need Node $LEAST_NODE_MAJOR or later. Put that, or micromamba, on PATH" >&2
    exit 1
  fi
}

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

mkdir -p "$tools"
is_new_enough "$tools/node/bin/node" || install_node
PATH=$tools/node/bin:$PATH
has_packages || install_packages
echo "The agents and peers are in $tools, with Node $(node --version)"
