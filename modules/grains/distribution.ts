import { Tuple } from '../../shared/data/values/value.ts'
import type { Grains } from './collect.ts'
import type { SystemFiles } from './system-files.ts'

/** The `os` grain by os-release ID, where it is not simply NAME without the word Linux. */
const OS_NAMES = new Map(
  Object.entries({
    alinux: 'Alinux',
    almalinux: 'AlmaLinux',
    altlinux: 'ALT',
    amzn: 'Amazon',
    cloudlinux: 'CloudLinux',
    linuxmint: 'Mint',
    manjaro: 'Manjaro',
    ol: 'OEL',
    photon: 'VMware Photon OS',
    pop: 'Pop',
    rhel: 'RedHat',
    scientific: 'ScientificLinux',
    void: 'Void',
  }),
)

/** The `os_family` grain by a word of ID or ID_LIKE. Any other system is a family of its own. */
const FAMILIES = Object.entries({
  Debian: ['debian', 'ubuntu'],
  RedHat: ['rhel', 'fedora', 'centos', 'amzn', 'photon', 'altlinux'],
  Suse: ['suse', 'opensuse', 'sles', 'sled'],
  Arch: ['arch'],
  Alpine: ['alpine'],
  Gentoo: ['gentoo'],
})

type Variables = Partial<Record<string, string>>

/** `os`, `os_family`, `osrelease` and their relatives. */
export function distributionGrains(files: SystemFiles): Grains & { os_family: string } {
  const release = readVariables(files, files.exists('/etc/os-release') ? '/etc/os-release' : '/usr/lib/os-release')
  const { ID = 'linux', NAME = 'Linux', ID_LIKE = '' } = release
  const kin = [ID, ...ID_LIKE.split(' ')]
  const family = FAMILIES.find(([, ids]) => ids.some((id) => kin.includes(id)))?.[0]
  const os = family === 'Suse' ? 'SUSE' : (OS_NAMES.get(ID) ?? NAME.replace(/\W(gnu\/)?linux/i, '').trim())
  const osfullname = NAME === 'openSUSE Leap' ? 'Leap' : NAME
  const lsb = lsbFields(readVariables(files, '/etc/lsb-release'), release, os)
  const osrelease = centosRelease(files, release) ?? lsb.release ?? release.VERSION_ID ?? ''
  return {
    os,
    os_family: family ?? os,
    osfullname,
    oscodename: (os === 'RedHat' ? inParentheses(release.VERSION) : lsb.codename) ?? '',
    osrelease,
    lsb_distrib_id: lsb.id,
    lsb_distrib_release: lsb.release,
    lsb_distrib_codename: lsb.codename,
    lsb_distrib_description: lsb.description,
    ...(osrelease === '' ? {} : releaseGrains(os, osfullname, osrelease)),
  }
}

function lsbFields(lsb: Variables, release: Variables, os: string): Variables {
  if (lsb.DISTRIB_ID !== undefined) {
    const { DISTRIB_ID, DISTRIB_RELEASE, DISTRIB_CODENAME, DISTRIB_DESCRIPTION } = lsb
    return { id: DISTRIB_ID, release: DISTRIB_RELEASE, codename: DISTRIB_CODENAME, description: DISTRIB_DESCRIPTION }
  }
  const codename = release.VERSION_CODENAME ?? release.PRETTY_NAME
  return {
    id: release.NAME,
    release: release.VERSION_ID,
    codename: os === 'Rocky' || os === 'AlmaLinux' ? (inParentheses(codename) ?? codename) : codename,
  }
}

/** CentOS Linux has only its major version in os-release. */
function centosRelease(files: SystemFiles, release: Variables): string | undefined {
  return release.NAME === 'CentOS Linux' ? files.text('/etc/centos-release')?.match(/\d+(\.\d+)+/)?.[0] : undefined
}

function releaseGrains(os: string, osfullname: string, osrelease: string): Grains {
  const parts = osrelease.split('.').map((part) => (/^\d+$/.test(part) ? Number(part) : part))
  const [major] = parts
  const name = os === 'Debian' || os === 'Raspbian' ? os : osfullname
  return {
    osrelease_info: new Tuple(parts),
    osmajorrelease: typeof major === 'number' ? major : undefined,
    osfinger: `${name}-${os === 'Ubuntu' || os === 'Pop' ? osrelease : major}`,
  }
}

function inParentheses(text: string | undefined): string | undefined {
  return text?.match(/\((.*?)\)/)?.[1]
}

function readVariables(files: SystemFiles, path: string): Variables {
  const assignments = files.lines(path).flatMap((line) => {
    const [, name, , value] = /^([A-Z][A-Z0-9_]*)=(["']?)(.*)\2$/.exec(line.trim()) ?? []
    return name === undefined ? [] : [[name, value?.replace(/\\([\\$"'`])/g, '$1')]]
  })
  return Object.fromEntries(assignments)
}
