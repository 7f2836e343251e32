name: CI
on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
permissions:
  contents: read
env:
  DENO: npx -y deno@2.9.6

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
        binary: [bun, bytecode, deno]
        exclude: [{ os: macos-15, binary: bytecode }, { os: macos-15, binary: deno }]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with: { persist-credentials: false }
      - uses: actions/setup-node@v7
        with: { node-version: 26 }
      - uses: mamba-org/setup-micromamba@v2
        if: runner.os == 'Linux'
      - name: Install bubblewrap, the shells, the real agents and the toolchains
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap zsh fish
          # Ubuntu otherwise gives bubblewrap no user namespace.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          sh scripts/install_tools.sh
          sh scripts/install_toolchains.sh
      - name: Install the shells
        if: runner.os == 'macOS'
        run: brew install fish
      - name: Test
        if: matrix.binary == 'bun'
        run: $DENO task test
      - name: Test the binary of bytecode, as on arm64 and from npm
        if: matrix.binary == 'bytecode'
        run: |
          $DENO install --frozen
          $DENO task compile:bun --bytecode
          $DENO task test:only
      - name: Test the binary of deno compile
        if: matrix.binary == 'deno'
        run: |
          $DENO install --frozen
          $DENO task compile
          MISTERMORPH_TEST_BINARY="$PWD/dist/deno/mistermorph" $DENO task test:only

  release:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: test
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
        with: { persist-credentials: false }
      - uses: actions/setup-node@v7
        with: { node-version: 26 }
      - run: test "$GITHUB_REF_NAME" = "v$(node -p 'require("./package.json").version')"
      - run: $DENO task release
      - run: gh release create "$GITHUB_REF_NAME" dist/release/* --notes-file CHANGELOG.md
        env:
          GH_TOKEN: ${{ github.token }}
