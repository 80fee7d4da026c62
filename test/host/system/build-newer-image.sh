#!/usr/bin/env bash
# usage: build-newer-image.sh trixie|sid
# Builds an image by the steps of build-image.sh from a newer Debian, and prints its path.
set -euo pipefail

suite=${1:-}
case $suite in
  # All that the host suite needs, and more.
  trixie) packages='INSTALLED+=(zypper)' ;;
  # Only what test/platforms needs.
  sid) packages='INSTALLED=(systemd systemd-sysv dbus procps iproute2 ca-certificates curl gnupg acl apt-utils
    debconf-utils python3 postgresql dnf5 zypper rpm createrepo-c rust-coreutils) AVAILABLE=(hello) NOT_STARTED=(postgresql)' ;;
  *) echo "no image is defined for '$suite': choose trixie or sid" >&2 && exit 2 ;;
esac

steps=$(mktemp)
trap 'rm "$steps"' EXIT
sed "/^cache=/i SUITE=$suite ${packages//$'\n'/}" "$(dirname "$0")/build-image.sh" >"$steps"
bash "$steps"
