#!/usr/bin/env bash
# As root, with debootstrap: check_in_clean_debian.sh PACKAGE.deb
set -euo pipefail
here=$(dirname "$(realpath "$0")")
mkdir -p "$here/../../build"
root=$(mktemp -d "$here/../../build/debian.XXXX")
chmod 755 "$root"
inside() { unshare --mount sh -c 'mount -t proc proc "$0/proc" && exec chroot "$0" "$@"' "$root" "$@"; }
offline_as_user() {
    unshare --mount --net sh -c 'mount -t proc proc "$0/proc" && exec chroot "$0" runuser -l doctor -c "$1"' "$root" "$1"
}

debootstrap --variant=minbase bookworm "$root"
cp "$1" "$root/tmp/package.deb"
cp "$here/../check_installed.sh" "$root/tmp"
(cd "$here/../.." && python -m tests.annotated "$root/tmp/data")
inside apt-get install -y -qq --no-install-recommends /tmp/package.deb
# Before Xvfb's own libraries could hide one that the package forgot.
if inside sh -c 'find /opt/drviewer -name "*.so*" -type f | LD_LIBRARY_PATH=$(find /opt/drviewer -name "*.so*" -printf "%h:\n" | sort -u | tr -d "\n") xargs ldd 2>&1' | grep "not found" | sort -u | grep -v -E "libcuda|libnvidia"; then
    exit 1
fi
inside apt-get install -y -qq --no-install-recommends xvfb xauth
inside useradd --create-home doctor
inside sh -c '! command -v python3'

offline_as_user "xvfb-run bash /tmp/check_installed.sh /usr/bin /tmp/data"
offline_as_user "xvfb-run timeout 10 drviewer /tmp/data/photographs; [ \$? = 124 ]"
inside apt-get purge -y -qq "$(dpkg-deb --field "$1" Package)"
test ! -e "$root/opt/drviewer"
test -s "$root/home/doctor/.local/share/DR Viewer/records.sqlite"
rm -r --one-file-system "$root"
echo "The package installs, works and uninstalls, and the records stay."
