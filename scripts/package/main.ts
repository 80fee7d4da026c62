// Builds the master and the minion from dist/, each as a .deb and a tarball that carry this Node.
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { Command, Option } from 'commander'
import { Exit, runCommand } from '../../shared/cli/exit.ts'
import type { Role } from '../../shared/config/config-files.ts'
import { buildDeb } from './deb.ts'
import { productOf } from './product.ts'
import { assembleRelease, checkRuntime } from './release.ts'
import { buildTarball } from './tarball.ts'

interface Flags {
  readonly out: string
  readonly role?: Role
  readonly format?: 'deb' | 'tar'
  readonly revision: string
  readonly maintainer: string
}

const command = new Command('npm run package --')
  .option('--out <dir>', 'where the files go', 'packages')
  .addOption(new Option('--role <role>', 'build only this one').choices(['master', 'minion']))
  .addOption(new Option('--format <format>', 'build only this kind of file').choices(['deb', 'tar']))
  .option('--revision <revision>', "what follows Brine's version in a .deb's", '1')
  .option('--maintainer <name>', "a .deb's Maintainer field", 'Brine <root@localhost>')

async function build(role: Role, { out, format, revision, maintainer }: Flags, scratch: string): Promise<void> {
  const product = productOf(role)
  const release = join(scratch, 'release')
  const setup = { release, binaries: await assembleRelease(product, release), revision, maintainer }
  if (format !== 'tar') console.log(await buildDeb(product, setup, join(scratch, 'deb'), resolve(out)))
  if (format !== 'deb') console.log(await buildTarball(product, release, join(scratch, 'tar'), resolve(out)))
}

void runCommand('package', async () => {
  const flags = command.parse().opts<Flags>()
  checkRuntime()
  // The modes in a package must not depend on who builds it.
  process.umask(0o022)
  mkdirSync(flags.out, { recursive: true })
  const scratch = mkdtempSync(join(tmpdir(), 'brine-package-'))
  process.on('exit', () => rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }))
  const roles: Role[] = flags.role ? [flags.role] : ['master', 'minion']
  await Promise.all(roles.map((role) => build(role, flags, join(scratch, role))))
  return Exit.success
})
