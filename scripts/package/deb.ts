import { chmodSync, cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { PROJECT, type Product, writeScript } from './product.ts'
import { run } from './run.ts'

interface DebSetup {
  readonly release: string
  /** The native code in it, whose libraries the package depends on. */
  readonly binaries: readonly string[]
  readonly revision: string
  readonly maintainer: string
}

const DESCRIPTIONS = {
  master: 'The master sends jobs, serves states and pillar, and keeps reports.',
  minion: "The minion applies a master's states to this host, and reports back.",
}

/** util-linux has flock, and setpriv from this version on. */
const DEPENDS = ['util-linux (>= 2.33)', 'init-system-helpers (>= 1.52)']

/** Gives the file's path. */
export async function buildDeb(product: Product, setup: DebSetup, scratch: string, out: string): Promise<string> {
  const { role, name } = product
  const root = join(scratch, 'root')
  await layOut(product, setup.release, root)
  const architecture = await run(['dpkg', '--print-architecture'])
  const version = `${product.version.replace('-', '~')}-${setup.revision}`
  const fields = Object.entries({
    Package: name,
    Version: version,
    Architecture: architecture,
    Maintainer: setup.maintainer,
    'Installed-Size': Number.parseInt(await run(['du', '-sk', root]), 10),
    Depends: [await libraryDependencies(setup.binaries, scratch), ...DEPENDS].join(', '),
    Recommends: 'ca-certificates',
    Suggests: 'python3, gnupg, git',
    Section: 'admin',
    Priority: 'optional',
    Description: `configuration management that runs Salt state trees (${role})\n ${DESCRIPTIONS[role]}`,
  })
  const sums = await run(['find', 'opt', 'usr', '-type', 'f', '-exec', 'md5sum', '{}', '+'], { cwd: root })
  const control = (file: string): string => join(root, 'DEBIAN', file)
  for (const script of ['postinst', 'prerm', 'postrm']) writeScript(product, `debian/${script}`, control(script))
  writeFileSync(control('control'), fields.map(([field, value]) => `${field}: ${value}\n`).join(''))
  writeFileSync(control('conffiles'), `/etc/brine/${role}\n`)
  writeFileSync(control('md5sums'), `${sums}\n`)

  const file = join(out, `${name}_${version}_${architecture}.deb`)
  // Every dpkg reads gzip, and at this level it takes seconds where xz takes a minute.
  await run(['dpkg-deb', '--build', '--root-owner-group', '-Zgzip', '-z1', root, file])
  return file
}

async function layOut({ role, name, commands, units }: Product, release: string, root: string): Promise<void> {
  const at = (path: string): string => {
    mkdirSync(dirname(join(root, path)), { recursive: true })
    return join(root, path)
  }
  const current = `/opt/${name}/current`
  await run(['cp', '-R', '--link', release, at(`opt/${name}/package`)])
  for (const command of commands) {
    symlinkSync(`${current}/bin/${command}`, at(`usr/bin/${command}`))
    symlinkSync(`${current}/share/completions/brine.bash`, at(`usr/share/bash-completion/completions/${command}`))
  }
  for (const unit of units) cpSync(join(release, 'share', unit), at(`usr/lib/systemd/system/${unit}`))
  writeFileSync(at(`usr/share/doc/${name}/copyright`), readFileSync(join(PROJECT, 'packaging/debian/copyright')))
  cpSync(join(release, 'share', role), at(`etc/brine/${role}`))
  // The configuration may hold passwords.
  chmodSync(at(`etc/brine/${role}`), 0o640)
  mkdirSync(at(`etc/brine/${role}.d`), 0o750)
  // The daemons would make these private, which would shut out a master that runs as another user.
  for (const folder of ['var/lib/brine', 'var/cache/brine']) mkdirSync(at(folder))
}

async function libraryDependencies(binaries: readonly string[], scratch: string): Promise<string> {
  // dpkg-shlibdeps insists on being in a source package.
  mkdirSync(join(scratch, 'debian'))
  writeFileSync(join(scratch, 'debian/control'), '')
  return (await run(['dpkg-shlibdeps', '-O', ...binaries], { cwd: scratch })).replace('shlibs:Depends=', '')
}
