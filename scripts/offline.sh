#!/bin/sh
# Runs a command in a network namespace that has only loopback, so that no test or peer can reach another machine.
# Where bubblewrap cannot make one the command runs as it is, and the tests of real agents show as skipped.
if bwrap --dev-bind / / --unshare-net true 2>/dev/null; then
  exec bwrap --dev-bind / / --unshare-net --die-with-parent "$@"
fi
exec "$@"
