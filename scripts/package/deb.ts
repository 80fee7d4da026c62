import { chmodSync, cpSync, mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { PROJECT, type Product, writeScript } from './product.ts'
import { run } from './run.ts'
import { describe, layOut, type PackageSetup } from './system-files.ts'

/** util-linux has flock, and setpriv from this version on. */
const DEPENDS = ['util-linux (>= 2.33)', 'init-system-helpers (>= 1.52)']

/** Gives the file's path. */
export async function buildDeb(product: Product, setup: PackageSetup, scratch: string, out: string): Promise<string> {
  const { role, name } = product
  const root = join(scratch, 'root')
  await layOut(product, setup.release, root)
  addOwnFiles(product, setup.release, root)
  const architecture = await run(['dpkg', '--print-architecture'])
  const { summary, description, version: upstream } = describe(product)
  const version = `${upstream}-${setup.revision}`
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
    Description: `${summary}\n ${description}`,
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

function addOwnFiles({ role, name }: Product, release: string, root: string): void {
  const copyright = join(root, `usr/share/doc/${name}/copyright`)
  cpSync(join(PROJECT, 'packaging/debian/copyright'), copyright)
  chmodSync(copyright, 0o644)
  const configuration = join(root, `etc/brine/${role}`)
  cpSync(join(release, 'share', role), configuration)
  // It may hold passwords.
  chmodSync(configuration, 0o640)
  mkdirSync(`${configuration}.d`, 0o750)
}

async function libraryDependencies(binaries: readonly string[], scratch: string): Promise<string> {
  // dpkg-shlibdeps insists on being in a source package.
  mkdirSync(join(scratch, 'debian'))
  writeFileSync(join(scratch, 'debian/control'), '')
  return (await run(['dpkg-shlibdeps', '-O', ...binaries], { cwd: scratch })).replace('shlibs:Depends=', '')
}
