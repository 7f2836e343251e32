#!/bin/sh
# npm runs this after it has packed: it builds the library, and packs again with that.
# A `prepack` or `prepare` script would be plainer, but `npm install -g` fails on a git URL whose package has either.
set -eu
# `npm publish` has built the library already.
[ "$npm_command" = pack ] && [ "${npm_config_dry_run:-}" != true ] || exit 0
package=$PWD
cd "$INIT_CWD"
# If the build fails, no package without a library is left.
rm "${npm_config_pack_destination:-.}/$npm_package_name-$npm_package_version.tgz"
node "$package/scripts/build_library.ts"
npm pack --ignore-scripts --silent "$package" >/dev/null
