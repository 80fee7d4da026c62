import { join } from 'node:path'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { nonBlankLines } from '../../../shared/base/text/lines.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Context } from '../../api/context.ts'
import { hostFiles } from '../../files/backend.ts'
import { runChecked, runTool } from '../../process/run-tool.ts'
import { addVersion, type Choice, type PackageManager, type TransactionOptions } from '../system/manager.ts'
import { compareRpmVersions } from '../versions/rpm.ts'

/** rpm and `dnf repoquery` both take this. */
export const PACKAGE_FORMAT = 'package %{name} %{arch} %{epoch} %{version}-%{release}\n'

export const ARCHITECTURE = /\.(noarch|x86_64|i[3-6]86|aarch64|armv7hl|ppc64le|s390x|riscv64)$/

/** The operands of an install, apart from those of packages that are to be installed again. */
type Batches = Record<'install' | 'reinstall', string[]>

/** What dnf and zypper both leave to rpm. `specification` writes a choice as an operand of theirs. */
export function openRpm(context: Context, specification: (choice: Choice) => string) {
  const native = ['noarch', str(context.grains.get('cpuarch') ?? '')]
  const normalizeName = (name: string) =>
    name.replace(ARCHITECTURE, (suffix, architecture) => (native.includes(architecture) ? '' : suffix))

  function parse(output: string): Map<string, string[]> {
    const packages = parsePackages(output, normalizeName)
    for (const versions of packages.values()) versions.sort(compareRpmVersions)
    return packages
  }

  const rpmQuery = async (...args: string[]) =>
    parse(await runChecked(['rpm', '--query', `--queryformat=${PACKAGE_FORMAT}`, ...args]))

  async function withOperands<T>(
    choices: readonly Choice[],
    options: TransactionOptions,
    work: (batches: Batches) => Promise<T>,
  ): Promise<T> {
    const installed = await rpmQuery('--all')
    const files = context.use(hostFiles).write
    return files.withScratchDirectory(async (folder) => {
      const batches: Batches = { install: [], reinstall: [] }
      for (const [index, choice] of choices.entries()) {
        const present = installed.get(choice.name)
        if (options.only_upgrade && present === undefined) continue
        // An argument is taken for a file only by its ending, which a cached copy lacks.
        const link = join(folder, `${index}.rpm`)
        if (choice.file !== undefined) await files.symlink(choice.file, link)
        const again = options.reinstall && present?.some((version) => version === (choice.version ?? version))
        batches[again ? 'reinstall' : 'install'].push(choice.file === undefined ? specification(choice) : link)
      }
      return work(batches)
    })
  }

  const queries: Pick<
    PackageManager,
    'compareVersions' | 'normalizeName' | 'inventory' | 'describeFile' | 'verify' | 'ownerOf' | 'secondsSinceRefresh'
  > = {
    compareVersions: compareRpmVersions,
    normalizeName,
    inventory: async () => ({ installed: await rpmQuery('--all'), remnants: new Map() }),

    async describeFile(path) {
      const [[name, [version = '']] = ['', []]] = await rpmQuery('--nomanifest', '--package', '--', path)
      return { name, version }
    },

    async verify(name, options) {
      const skipped = options.map((option) => {
        if (!/^no[a-z]+$/.test(option)) throw new BrineError('invalid', `'${option}' is not a verify option of rpm`)
        return `--${option}`
      })
      const { status, stdout, stderr } = await runTool(['rpm', '--verify', ...skipped, '--', name])
      if (status !== 0 && stdout === '')
        throw new BrineError('failed', `rpm could not verify ${name}: ${stderr.trim()}`)
      return stdout
    },

    async ownerOf(path) {
      const { stdout } = await runTool(['rpm', '--query', `--queryformat=${PACKAGE_FORMAT}`, '--file', '--', path])
      return [...parse(stdout).keys()][0]
    },

    secondsSinceRefresh: () => undefined,
  }

  return { queries, parse, withOperands }
}

/** Reads a listing in `PACKAGE_FORMAT`, skipping the notices that plugins print. Signing keys have no architecture. */
export function parsePackages(output: string, normalize: (name: string) => string): Map<string, string[]> {
  const packages = new Map<string, string[]>()
  for (const line of nonBlankLines(output)) {
    const [marker, name, architecture = '', epoch = '', version] = line.split(' ')
    if (marker !== 'package' || !version?.includes('-') || ['(none)', 'src'].includes(architecture)) continue
    addVersion(packages, normalize(`${name}.${architecture}`), /^[1-9]/.test(epoch) ? `${epoch}:${version}` : version)
  }
  return packages
}
