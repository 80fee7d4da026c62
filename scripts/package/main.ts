// Builds the master and the minion from dist/, each as a .deb, an .rpm and a tarball that carry their own Node.
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { Command, Option } from 'commander'
import { which } from '../../modules/process/which.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { Exit, runCommand } from '../../shared/cli/exit.ts'
import type { Role } from '../../shared/config/config-files.ts'
import { buildDeb } from './deb.ts'
import { productOf } from './product.ts'
import { assembleRelease } from './release.ts'
import { buildRpm } from './rpm.ts'
import { buildUnder, checkRuntime, describeRuntime } from './runtime.ts'
import { buildTarball } from './tarball.ts'

const FORMATS = {
  deb: { build: buildDeb, tool: 'dpkg-shlibdeps', from: 'dpkg-dev' },
  rpm: { build: buildRpm, tool: 'rpmbuild', from: 'rpm (on Red Hat, rpm-build)' },
  tar: { build: buildTarball, tool: 'tar', from: 'tar' },
}

interface Flags {
  readonly out: string
  readonly role?: Role
  readonly format: readonly (keyof typeof FORMATS)[]
  readonly runtime: string
  readonly allowEndOfLife: boolean
  readonly revision: string
  readonly maintainer: string
}

const command = new Command('npm run package --')
  .option('--out <dir>', 'where the files go', 'packages')
  .addOption(new Option('--role <role>', 'build only this one').choices(['master', 'minion']))
  .addOption(
    new Option('--format <formats...>', 'the kinds of file to build')
      .choices(Object.keys(FORMATS))
      .default(Object.keys(FORMATS)),
  )
  .option('--runtime <path>', 'the `node` program that the packages carry', process.execPath)
  .option('--allow-end-of-life', 'carry it even if it gets no more security fixes', false)
  .option('--revision <revision>', "what follows Brine's version in a package's", '1')
  .option('--maintainer <name>', "a .deb's Maintainer, and an .rpm's Packager", 'Brine <root@localhost>')

async function build(role: Role, { out, format, revision, maintainer }: Flags, scratch: string): Promise<void> {
  const product = productOf(role)
  const release = join(scratch, 'release')
  const setup = { release, binaries: await assembleRelease(product, release), revision, maintainer }
  for (const name of new Set(format))
    console.log(await FORMATS[name].build(product, setup, join(scratch, name), resolve(out)))
}

function requireTools({ format }: Flags): void {
  for (const name of format) {
    const { tool, from } = FORMATS[name]
    if (which(tool) === undefined)
      throw new BrineError(
        'not_found',
        `the format ${name} takes ${tool}. Install ${from}, or name others with --format`,
      )
  }
}

void runCommand('package', async () => {
  const flags = command.parse().opts<Flags>()
  const runtime = await describeRuntime(flags.runtime)
  checkRuntime(runtime, flags.allowEndOfLife)
  requireTools(flags)
  // The modes in a package must not depend on who builds it.
  process.umask(0o022)
  mkdirSync(flags.out, { recursive: true })
  const scratch = mkdtempSync(join(tmpdir(), 'brine-package-'))
  process.on('exit', () => rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }))
  if (runtime.path !== process.execPath) {
    console.error(`Installing the libraries for Node ${runtime.version}, which can take some minutes.`)
    const absolute = ['--runtime', runtime.path, '--out', resolve(flags.out)]
    console.log(await buildUnder(runtime, [...process.argv.slice(2), ...absolute], scratch))
    return Exit.success
  }
  const roles: Role[] = flags.role ? [flags.role] : ['master', 'minion']
  await Promise.all(roles.map((role) => build(role, flags, join(scratch, role))))
  return Exit.success
})
