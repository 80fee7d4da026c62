#!/usr/bin/env bash
# usage: boot.sh IMAGE SCRATCH [NSPAWN_OPTION...]
# Boots a copy of IMAGE whose changes go to SCRATCH/upper, and ends it when standard input closes: so it cannot outlive
# the test that started it, however that ends. Run it in a mount namespace of its own.
set -euo pipefail
image=$1 scratch=$2
shift 2

# A systemd newer than Debian 12's boots only with version 2 of control groups, which this machine may keep beside version 1.
if [[ -d /sys/fs/cgroup/unified ]] && ! grep -q bookworm "$image/usr/lib/os-release"; then
  mount --bind /sys/fs/cgroup/unified /sys/fs/cgroup
fi

# Two systemds in one control group would stop each other's services.
name=$(basename "$scratch")
unified=$(sed -n 's/^0:://p' /proc/self/cgroup)/$name
if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
  export SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1
  cgroups=("/sys/fs/cgroup$unified")
else
  export SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=0
  cgroups=("/sys/fs/cgroup/systemd$unified" "/sys/fs/cgroup/unified$unified")
fi

clean_up() {
  umount "$scratch/root" || true
  rm -rf --one-file-system "$scratch"
  find "${cgroups[@]}" -depth -type d -delete
}
trap clean_up EXIT
# An interrupt ends the test, and that closes standard input.
trap '' INT

mkdir -p "${cgroups[@]}" "$scratch"/{upper,work,root}
mount -t overlay overlay -o "volatile,lowerdir=$image,upperdir=$scratch/upper,workdir=$scratch/work" "$scratch/root"
# systemd-nspawn tidies up after itself only on a tmpfs.
mount --mkdir -t tmpfs tmpfs /run/systemd/nspawn
(
  for cgroup in "${cgroups[@]}"; do echo "$BASHPID" >"$cgroup/cgroup.procs"; done
  exec systemd-nspawn --quiet --boot --directory="$scratch/root" --machine="$name" --hostname=throwaway \
    --register=no --keep-unit --private-network --console=passive --timezone=off --resolv-conf=off \
    --link-journal=no --kill-signal=SIGKILL "$@"
) &
nspawn=$!

until init=$(pgrep --parent "$nspawn" --exact systemd); do
  kill -0 "$nspawn"
  sleep 0.05
done
echo "$init"
cat >/dev/null
kill "$nspawn"
wait "$nspawn" || true
