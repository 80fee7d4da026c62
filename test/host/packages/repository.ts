import type { System } from '../system/system.ts'

export interface Recipe {
  name: string
  version: string
  depends?: string
  recommends?: string
  provides?: string
  /** With rpm only. */
  obsoletes?: string
  /** Makes the install script fail. */
  broken?: boolean
}

/** A local repository of one package manager, and the means to look at what is installed without asking Brine. */
export interface Repository {
  /** Where its .repo files are, if it has such. */
  folder?: string
  setUp(system: System): Promise<unknown>
  /** Adds packages to the repository. The system's index does not hear of them. */
  publish(system: System, ...recipes: Recipe[]): Promise<unknown>
  fileOf(name: string, version: string): string
  /** Removes the test's packages and holds, and brings the index up to date. */
  reset: string
  /** Prints something that changes whenever the index is refreshed. */
  indexStamp: string
}

/** Each package holds /usr/share/NAME/version and the configuration file /etc/NAME.conf. */
function payload({ name, version }: Recipe, root: string) {
  return `mkdir -p ${root}/usr/share/${name} ${root}/etc
    echo ${version} >${root}/usr/share/${name}/version
    echo ${version} >${root}/etc/${name}.conf`
}

function fields(all: Record<string, string | undefined>) {
  return Object.entries(all)
    .flatMap(([key, value]) => (value ? `${key}: ${value}\n` : []))
    .join('')
}

export const apt: Repository = {
  setUp: (system) => system.sh("mkdir /srv/debs; echo 'deb [trusted=yes] copy:/srv/debs ./' >/etc/apt/sources.list"),

  async publish(system, ...recipes) {
    for (const recipe of recipes) {
      const { name, version, depends, recommends, provides, broken } = recipe
      const control = { Package: name, Version: version, Architecture: 'all', Maintainer: 'root', Description: name }
      await system.sh(
        `cd "$(mktemp -d)"; chmod 755 .; mkdir DEBIAN; cat >DEBIAN/control
        ${payload(recipe, '.')}
        echo /etc/${name}.conf >DEBIAN/conffiles
        md5sum usr/share/${name}/version >DEBIAN/md5sums
        printf '#!/bin/sh\\n${broken ? 'echo it broke >/dev/stderr; exit 1' : ''}\\n' >DEBIAN/postinst; chmod 755 DEBIAN/postinst
        dpkg-deb --build . ${this.fileOf(name, version)}`,
        fields({ ...control, Depends: depends, Recommends: recommends, Provides: provides }),
      )
    }
    await system.sh('cd /srv/debs; apt-ftparchive packages . >Packages')
  },

  fileOf: (name, version) => `/srv/debs/${name}_${version.replace(/.*:/, '')}.deb`,
  reset: `names=$(dpkg-query -W -f '\${Package} \${Maintainer}\\n' | sed -n 's/ root$//p')
    [[ -z $names ]] || dpkg --purge --force-all $names
    apt-get update`,
  indexStamp: 'stat -c "%n %y" /var/lib/apt/lists /var/lib/apt/lists/*[^s]; apt-cache pkgnames | sort | md5sum',
}

/** The folder becomes a repository. */
export async function publishRpms(system: System, folder: string, ...recipes: Recipe[]) {
  for (const recipe of recipes) {
    const { name, depends, recommends, provides, obsoletes, broken } = recipe
    const [, epoch, version, release] = /^(?:(\d+):)?(.*)-(.*)$/.exec(recipe.version) ?? []
    const header = {
      Name: name,
      Epoch: epoch,
      Version: version,
      Release: release,
      Summary: name,
      License: 'MIT',
      BuildArch: 'noarch',
    }
    const spec = `${fields({ ...header, Requires: depends, Recommends: recommends, Provides: provides, Obsoletes: obsoletes })}
%description
%install
${payload(recipe, '%{buildroot}')}
${broken ? '%pre -p <lua>\nerror("it broke")' : ''}
%files
/usr/share/${name}
%config(noreplace) /etc/${name}.conf
`
    await system.sh(`cat >/tmp/spec; rpmbuild -bb -D '_rpmdir ${folder}' -D '__os_install_post %{nil}' /tmp/spec`, spec)
  }
  await system.sh(`createrepo_c ${folder}`)
}

const RPMS = {
  publish: (system, ...recipes) => publishRpms(system, '/srv/rpms', ...recipes),
  fileOf: (name, version) => `/srv/rpms/noarch/${name}-${version.replace(/.*:/, '')}.noarch.rpm`,
}
const ERASE_RPMS = `names=$(rpm -qa | sed '/^glibc-/d')
  [[ -z $names ]] || rpm --erase --nodeps $names
  rm -f /etc/*.conf.rpm*`

/** dnf 4, or dnf 5 in an image that has only that. */
export const dnf: Repository = {
  ...RPMS,
  folder: '/etc/yum.repos.d',
  async setUp(system) {
    await system.write('/etc/brine/minion.d/dnf.conf', 'providers: {pkg: yumpkg}\n')
    await system.write(
      '/etc/yum.repos.d/local.repo',
      '[local]\nname=local\nbaseurl=file:///srv/rpms\ngpgcheck=0\nmetadata_expire=never\n',
    )
    await system.write('/etc/dnf/vars/releasever', '9\n')
    // This plugin would keep every package that was ever installed on offer.
    for (const folder of ['plugins', 'libdnf5-plugins'])
      await system.write(`/etc/dnf/${folder}/local.conf`, '[main]\nname=local\nenabled=0\n')
    await system.sh('mkdir /srv/rpms; rpm --initdb; type dnf || ln -s dnf5 /usr/bin/dnf')
  },

  reset: `${ERASE_RPMS} /etc/dnf/versionlock.toml; : >/etc/dnf/plugins/versionlock.list
    dnf --refresh makecache`,
  indexStamp: 'find /var/cache -name repomd.xml -printf "%p %T@\\n"',
}

export const zypper: Repository = {
  ...RPMS,
  folder: '/etc/zypp/repos.d',
  async setUp(system) {
    await system.write('/etc/brine/minion.d/zypper.conf', 'grains: {os_family: Suse}\n')
    await system.write('/etc/zypp/repos.d/local.repo', '[local]\nname=local\nbaseurl=file:///srv/rpms\ngpgcheck=0\n')
    // zypper takes a system without this package for a broken one.
    await publishRpms(system, '/srv/base', { name: 'glibc', version: '1-1' })
    await system.sh('mkdir /srv/rpms; rpm --initdb; rpm --install /srv/base/noarch/*')
  },
  reset: `${ERASE_RPMS} /etc/zypp/locks; zypper --non-interactive refresh --force`,
  indexStamp: dnf.indexStamp,
}
