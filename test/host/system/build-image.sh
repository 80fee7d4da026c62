#!/usr/bin/env bash
# Builds the Debian system that the host suites boot copies of, and prints its path. It is built once for each version of
# this file, and kept in $BRINE_HOST_CACHE.
set -euo pipefail

SUITE=bookworm
INSTALLED=(
  systemd systemd-sysv dbus procps iproute2 ca-certificates curl gnupg sudo acl apt-utils debconf-utils
  cron git openssh-client openssh-server iptables locales tzdata kmod
  postgresql mariadb-server
  dnf dnf-plugins-core rpm createrepo-c
  python3 python3-venv python3-pip virtualenv npm ruby
  nftables firewalld logrotate supervisor apache2 lvm2 e2fsprogs policycoreutils-python-utils selinux-policy-default
)
# A copy has no network. It can install these, and what they depend on, from /srv/apt.
AVAILABLE=(nginx redis-server)
# A suite starts what it needs, so that a copy boots in a moment.
NOT_STARTED=(postgresql mariadb ssh cron firewalld supervisor apache2 logrotate.timer)

cache=${BRINE_HOST_CACHE:-/var/cache/brine-host-tests}
image=$cache/$(sha256sum <"$0" | cut -c1-16)
root=$image.partial

inside() {
  DEBIAN_FRONTEND=noninteractive LC_ALL=C.UTF-8 unshare --pid --fork --mount-proc --root="$root" "$@"
}

bootstrap() {
  local mirror
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sort -u | sed -n 1p)
  [[ -n $mirror ]] || { echo 'apt knows no Debian mirror: run apt-get update' && exit 1; }
  debootstrap --variant=minbase "$SUITE" "$root" "$mirror"
  printf '%s\n' force-unsafe-io 'path-exclude=/usr/share/doc/*' >"$root/etc/dpkg/dpkg.cfg.d/throwaway"
  apt-config dump Acquire | grep -E '::(Proxy|Check-Valid-Until|Check-Date)' >"$root/etc/apt/apt.conf.d/mirror" || true
}

install_packages() {
  install -m 755 <(printf '#!/bin/sh\nexit 101\n') "$root/usr/sbin/policy-rc.d"
  inside apt-get update
  inside apt-get install -y --no-install-recommends "${INSTALLED[@]}"
  inside apt-get clean
  inside systemctl disable "${NOT_STARTED[@]}"
  inside systemctl mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer
  rm "$root/usr/sbin/policy-rc.d"
}

switch_to_local_repository() {
  inside apt-get install -y --no-install-recommends --download-only "${AVAILABLE[@]}"
  mkdir "$root/srv/apt"
  mv "$root"/var/cache/apt/archives/*.deb "$root/srv/apt"
  inside --wd=/srv/apt apt-ftparchive packages . >"$root/srv/apt/Packages"
  echo 'deb [trusted=yes] file:/srv/apt ./' >"$root/etc/apt/sources.list"
  rm "$root/etc/apt/apt.conf.d/mirror"
  inside apt-get update
}

mkdir -p "$cache"
exec 9>"$image.lock"
flock 9
if [[ ! -d $image ]]; then
  rm -rf --one-file-system "$root"
  { bootstrap; install_packages; switch_to_local_repository; } >&2
  echo throwaway >"$root/etc/hostname"
  printf '127.0.0.1 localhost\n127.0.1.1 throwaway\n' >"$root/etc/hosts"
  : >"$root/etc/resolv.conf"
  mv "$root" "$image"
fi
echo "$image"
