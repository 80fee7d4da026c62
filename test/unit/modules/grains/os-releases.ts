const release = (...lines: string[]) => ({ 'etc/os-release': `${lines.join('\n')}\n` })

/** Files, then os, os_family, osrelease, oscodename and osfinger. */
export const SYSTEMS = [
  [
    release(
      'PRETTY_NAME="Debian GNU/Linux 12 (bookworm)"',
      'NAME="Debian GNU/Linux"',
      'VERSION_ID="12"',
      'VERSION_CODENAME=bookworm',
      'ID=debian',
    ),
    ['Debian', 'Debian', '12', 'bookworm', 'Debian-12'],
  ],
  [
    {
      ...release('NAME="Ubuntu"', 'VERSION_ID="22.04"', 'VERSION_CODENAME=jammy', 'ID=ubuntu', 'ID_LIKE=debian'),
      'etc/lsb-release': 'DISTRIB_ID=Ubuntu\nDISTRIB_RELEASE=22.04\nDISTRIB_CODENAME=jammy\n',
    },
    ['Ubuntu', 'Debian', '22.04', 'jammy', 'Ubuntu-22.04'],
  ],
  [
    release(
      'NAME="Linux Mint"',
      'VERSION_ID="21.1"',
      'VERSION_CODENAME=vera',
      'ID=linuxmint',
      'ID_LIKE="ubuntu debian"',
    ),
    ['Mint', 'Debian', '21.1', 'vera', 'Linux Mint-21'],
  ],
  [
    release(
      'NAME="Red Hat Enterprise Linux"',
      'VERSION="9.3 (Plow)"',
      'ID="rhel"',
      'ID_LIKE="fedora"',
      'VERSION_ID="9.3"',
      'PRETTY_NAME="Red Hat Enterprise Linux 9.3 (Plow)"',
    ),
    ['RedHat', 'RedHat', '9.3', 'Plow', 'Red Hat Enterprise Linux-9'],
  ],
  [
    release(
      'NAME="Rocky Linux"',
      'VERSION="9.3 (Blue Onyx)"',
      'ID="rocky"',
      'ID_LIKE="rhel centos fedora"',
      'VERSION_ID="9.3"',
      'PRETTY_NAME="Rocky Linux 9.3 (Blue Onyx)"',
    ),
    ['Rocky', 'RedHat', '9.3', 'Blue Onyx', 'Rocky Linux-9'],
  ],
  [
    release(
      'NAME="CentOS Stream"',
      'ID="centos"',
      'ID_LIKE="rhel fedora"',
      'VERSION_ID="9"',
      'PRETTY_NAME="CentOS Stream 9"',
    ),
    ['CentOS Stream', 'RedHat', '9', 'CentOS Stream 9', 'CentOS Stream-9'],
  ],
  [
    {
      ...release(
        'NAME="CentOS Linux"',
        'VERSION="7 (Core)"',
        'ID="centos"',
        'VERSION_ID="7"',
        'PRETTY_NAME="CentOS Linux 7 (Core)"',
      ),
      'etc/centos-release': 'CentOS Linux release 7.9.2009 (Core)\n',
    },
    ['CentOS', 'RedHat', '7.9.2009', 'CentOS Linux 7 (Core)', 'CentOS Linux-7'],
  ],
  [
    release(
      'NAME="Fedora Linux"',
      'ID=fedora',
      'VERSION_ID=39',
      'VERSION_CODENAME=""',
      'PRETTY_NAME="Fedora Linux 39"',
    ),
    ['Fedora', 'RedHat', '39', '', 'Fedora Linux-39'],
  ],
  [
    release(
      'NAME="Amazon Linux"',
      'ID="amzn"',
      'ID_LIKE="fedora"',
      'VERSION_ID="2023"',
      'PRETTY_NAME="Amazon Linux 2023"',
    ),
    ['Amazon', 'RedHat', '2023', 'Amazon Linux 2023', 'Amazon Linux-2023'],
  ],
  [
    release(
      'NAME="Oracle Linux Server"',
      'ID="ol"',
      'ID_LIKE="fedora"',
      'VERSION_ID="8.9"',
      'PRETTY_NAME="Oracle Linux Server 8.9"',
    ),
    ['OEL', 'RedHat', '8.9', 'Oracle Linux Server 8.9', 'Oracle Linux Server-8'],
  ],
  [
    release(
      'NAME="openSUSE Leap"',
      'ID="opensuse-leap"',
      'ID_LIKE="suse opensuse"',
      'VERSION_ID="15.5"',
      'PRETTY_NAME="openSUSE Leap 15.5"',
      'CPE_NAME="cpe:/o:opensuse:leap:15.5"',
    ),
    ['SUSE', 'Suse', '15.5', 'openSUSE Leap 15.5', 'Leap-15'],
  ],
  [
    release(
      'NAME="SLES"',
      'ID="sles"',
      'VERSION_ID="15.5"',
      'PRETTY_NAME="SUSE Linux Enterprise Server 15 SP5"',
      'CPE_NAME="cpe:/o:suse:sles:15:sp5"',
    ),
    ['SUSE', 'Suse', '15.5', 'SUSE Linux Enterprise Server 15 SP5', 'SLES-15'],
  ],
  [release('NAME="Arch Linux"', 'PRETTY_NAME="Arch Linux"', 'ID=arch'), ['Arch', 'Arch', '', 'Arch Linux', undefined]],
  [
    release('NAME="Alpine Linux"', 'ID=alpine', 'VERSION_ID=3.19.1', 'PRETTY_NAME="Alpine Linux v3.19"'),
    ['Alpine', 'Alpine', '3.19.1', 'Alpine Linux v3.19', 'Alpine Linux-3'],
  ],
]
