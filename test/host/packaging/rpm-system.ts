import type { System } from '../system/system.ts'

const BASE_PACKAGE = `cat >/tmp/base.spec <<END
Name: base
Version: 1
Release: 1
Summary: base
License: MIT
Provides: /bin/sh, glibc, coreutils, findutils, grep, util-linux = 2.38, rtld(GNU_HASH)
$(/usr/lib/rpm/elfdeps --provides /usr/lib/*/{ld-linux*,lib{c,dl,m,rt,pthread,gcc_s,stdc++,atomic}}.so.? | sed 's/^/Provides: /')
%description
%files
END
rpmbuild --quiet -bb -D '_rpmdir /tmp' -D '_rpmfilename base.rpm' /tmp/base.spec`

export const ROCKY = 'NAME="Rocky Linux"\nID="rocky"\nID_LIKE="rhel centos fedora"\nVERSION_ID="9.4"\n'
export const LEAP = 'NAME="openSUSE Leap"\nID="opensuse-leap"\nID_LIKE="suse opensuse"\nVERSION_ID="15.6"\n'

/**
 * The images are Debian's, with the real rpm and its front ends. This takes apt away, and gives the system another name.
 * rpm knows nothing of its libraries and programs until /tmp/base.rpm is installed, which declares them.
 */
export async function passFor(system: System, osRelease: string) {
  await system.sh(
    `rm /usr/bin/{apt,apt-get,dpkg,deb-systemd-*} /etc/{os-release,debian_version}; cat >/etc/os-release
    mkdir -p /etc/dnf/{vars,plugins} /etc/yum.repos.d
    echo 9 >/etc/dnf/vars/releasever
    printf '[main]\\nenabled=0\\n' >/etc/dnf/plugins/local.conf
    ${BASE_PACKAGE}`,
    osRelease,
  )
}
