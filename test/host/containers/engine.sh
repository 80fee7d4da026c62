#!/usr/bin/env bash
# Runs Podman's Docker API on FOLDER/socket, and a registry. It must be the first process of new mount, network and
# process namespaces, so that nothing of it outlasts it.
set -euo pipefail
cd "$1"

for folder in /run /var/lib /var/tmp /dev/shm; do mount -t tmpfs tmpfs "$folder"; done
# crun refuses a host that has both versions of cgroups, even if it is to use neither.
mountpoint -q /sys/fs/cgroup/unified && mount -t cgroup2 none /sys/fs/cgroup
ip link set lo up

cat > containers.conf <<END
[containers]
cgroups = "disabled"
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
[network]
network_config_dir = "/run/networks"
END
cat > registries.conf <<END
[[registry]]
location = "127.0.0.1:5000"
insecure = true
END
# The password is marker-registry.
echo 'ada:$2y$04$rq6P1KLlVN6JDA62x.c1EOveTBntfRVn7lGhhlgig5U3q2dHUdtP2' > htpasswd
cat > registry.yaml <<END
version: 0.1
storage: {inmemory: {}}
http: {addr: '127.0.0.1:5000'}
auth: {htpasswd: {realm: test, path: $PWD/htpasswd}}
END

docker-registry serve registry.yaml > registry.log 2>&1 &
export CONTAINERS_CONF=$PWD/containers.conf CONTAINERS_REGISTRIES_CONF=$PWD/registries.conf BUILDAH_ISOLATION=chroot
podman --storage-driver vfs system service --time 0 "unix://$PWD/socket" > podman.log 2>&1 &
# Ends when the test does, however that ends.
cat
