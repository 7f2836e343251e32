#!/bin/sh
# rootfs.sh BINARY FOLDER makes the whole file system of the distroless image: the binary, its C libraries, and a user.
set -eu
binary=$1 root=$2

install -D "$binary" "$root/usr/local/bin/mistermorph"
for library in $(ldd "$binary" | grep -o '/[^ ]*'); do
  install -D "$library" "$root$library"
done
mkdir -p "$root/etc" "$root/proc" "$root/dev" "$root/tmp" "$root/home/nonroot" "$root/work"
# Open to every id, so that the container can run as the owner of the folder that is mounted on /work.
chmod 1777 "$root/tmp" "$root/home/nonroot" "$root/work"
echo "nonroot:x:65532:65532::/home/nonroot:/nonexistent" >"$root/etc/passwd"
echo "nonroot:x:65532:" >"$root/etc/group"
