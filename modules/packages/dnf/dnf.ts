import { join } from 'node:path'
import { BrineError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { nonBlankLines } from '../../../shared/base/text/lines.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Context } from '../../api/context.ts'
import { hostFiles } from '../../files/backend.ts'
import { longOptions, requireOperand } from '../../process/arguments.ts'
import { runChecked, runTool } from '../../process/run-tool.ts'
import {
  addVersion,
  type Choice,
  NOTHING_REFRESHED,
  type Operation,
  type PackageManager,
  type Selection,
  type TransactionOptions,
} from '../system/manager.ts'
import { compareRpmVersions } from '../versions/rpm.ts'

/** rpm and `dnf repoquery` both take this. */
const PACKAGE_FORMAT = 'package %{name} %{arch} %{epoch} %{version}-%{release}\n'

const ACTIONS = new Map<string, Operation['action']>([
  ['Installing', 'add'],
  ['Upgrading', 'replace'],
  ['Downgrading', 'replace'],
  ['Removing', 'remove'],
])

/** Name, architecture, version, repository and size. A long name pushes the rest onto the next line. */
const ROW = /^ (\S+)\s+(\S+)\s+(?:0:)?(\S+-\S+)\s+\S+\s+[\d.]+ /gm
/** A package that gives way to the row above: `name.arch version` from dnf 4, `name arch version` from dnf 5. */
const REPLACED = /^ +replacing +(\S+)(?:\.| +)(\w+) +(?:0:)?(\S+-\S+)/gm

const ARCHITECTURE = /\.(noarch|x86_64|i[3-6]86|aarch64|armv7hl|ppc64le|s390x|riscv64)$/
/** Left to itself, dnf fetches any index that it finds old or missing, even to answer a question. */
export const NO_REFRESH = ['--cacheonly', '--setopt=*.skip_if_unavailable=1']

export function openDnf(context: Context): PackageManager {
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

  async function repoquery(selection: Selection, ...args: string[]) {
    const flags = [...NO_REFRESH, ...selectionFlags(selection)]
    return parse(await runChecked(['dnf', '-q', ...flags, 'repoquery', `--queryformat=${PACKAGE_FORMAT}`, ...args]))
  }

  async function transact(verb: string, operands: readonly string[], options: TransactionOptions): Promise<void> {
    if (operands.length > 0) await dnf([...transactionFlags(options), verb, ...operands], options.env)
  }

  async function simulate(
    verb: string,
    operands: readonly string[],
    options: TransactionOptions,
    flags: string[] = [],
  ) {
    if (operands.length === 0) return []
    // The status tells nothing, since dnf counts the answer no as a failure. After a real one there is no table.
    const { stdout } = await runTool(
      ['dnf', '--assumeno', ...NO_REFRESH, ...flags, ...transactionFlags(options), verb, ...operands],
      { env: options.env },
    )
    return parseOperations(stdout, normalizeName)
  }

  async function withOperands<T>(
    choices: readonly Choice[],
    options: TransactionOptions,
    work: (byVerb: Record<'install' | 'reinstall', string[]>) => Promise<T>,
  ): Promise<T> {
    const installed = await rpmQuery('--all')
    const files = context.use(hostFiles).write
    return files.withScratchDirectory(async (folder) => {
      const batches = { install: [] as string[], reinstall: [] as string[] }
      for (const [index, choice] of choices.entries()) {
        const present = installed.get(choice.name)
        if (options.only_upgrade && present === undefined) continue
        // dnf takes an argument for a file only by its ending, which a cached copy lacks.
        const link = join(folder, `${index}.rpm`)
        if (choice.file !== undefined) await files.symlink(choice.file, link)
        const again = options.reinstall && present?.some((version) => version === (choice.version ?? version))
        batches[again ? 'reinstall' : 'install'].push(choice.file === undefined ? specification(choice) : link)
      }
      return work(batches)
    })
  }

  return {
    family: 'dnf',
    compareVersions: compareRpmVersions,
    normalizeName,
    inventory: async () => ({ installed: await rpmQuery('--all'), remnants: new Map() }),

    async holds() {
      const { status, stdout, stderr } = await runTool(['dnf', '-q', ...NO_REFRESH, 'versionlock', 'list'])
      if (status === 0 || /No such command/.test(stderr)) return parseLocks(stdout)
      throw new BrineError('failed', `dnf could not list its version locks: ${stderr.trim()}`)
    },

    async offers(names, selection) {
      if (names.length === 0) return new Map()
      const found = await repoquery(selection, ...names.map(packageName))
      return new Map(
        Array.from(found, ([name, versions]) => [
          name,
          { candidate: versions.at(-1), versions: versions.toReversed() },
        ]),
      )
    },

    async upgrades(options) {
      const found = await repoquery(options, '--upgrades')
      // Unlike an upgrade, repoquery pays no heed to version locks.
      for (const name of await this.holds()) found.delete(name)
      return new Map(Array.from(found, ([name, versions]) => [name, versions.at(-1) ?? '']))
    },

    simulateInstall: (choices, held, options) =>
      withOperands(choices, options, ({ install }) =>
        simulate('install', install, options, held.length > 0 ? ['--disableplugin=versionlock'] : []),
      ),

    simulateRemove: (choices, _purge, options) => simulate('remove', choices.map(specification), options),

    async providers(capability, selection) {
      const filter = `--whatprovides=${capability}`
      const found = [await repoquery(selection, '--installed', filter), await repoquery(selection, filter)]
      return [...new Set(found.flatMap((packages) => [...packages.keys()]))]
    },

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

    async refresh(selection) {
      await makeCache(selection, '--refresh')
      return NOTHING_REFRESHED
    },

    completeIndex: makeCache,

    install: (choices, options) =>
      withOperands(choices, options, async ({ install, reinstall }) => {
        await transact('install', install, options)
        await transact('reinstall', reinstall, options)
      }),

    remove: (choices, _purge, options) => transact('remove', choices.map(specification), options),

    async upgrade(names, options) {
      await dnf([...transactionFlags(options), 'upgrade', ...(names ?? []).map(packageName)], options.env)
    },

    async autoremove() {
      await dnf(['autoremove'])
    },

    async setHold(names, held) {
      await dnf(['versionlock', held ? 'add' : 'delete', ...names.map(packageName)])
    },
  }
}

/** dnf waits for its own lock unless told otherwise. */
async function dnf(args: readonly string[], env?: NodeJS.ProcessEnv): Promise<void> {
  const { status, stdout, stderr } = await runTool(['dnf', '-y', '--setopt=exit_on_lock=0', ...args], {
    env,
    realPipes: true,
  })
  if (status === 0) return
  // What rpm and the install scripts said, and which names matched nothing, go to standard output.
  const causes = stdout.match(/^(error|No match).*/gim) ?? []
  throw new BrineError('failed', `dnf failed with status ${status}: ${[...causes, stderr.trim()].join('\n')}`)
}

async function makeCache(selection: Selection, ...flags: string[]): Promise<void> {
  try {
    await dnf([...selectionFlags(selection), ...flags, 'makecache'])
  } catch (error) {
    // A package may still come from a file.
    if (!/no enabled repositories/.test(messageOf(error))) throw error
  }
}

function packageName(name: string): string {
  return requireOperand(name, 'package name')
}

function specification({ name, version }: Choice): string {
  if (version === undefined) return packageName(name)
  const architecture = ARCHITECTURE.exec(name)?.[0] ?? ''
  return `${packageName(name).replace(ARCHITECTURE, '')}-${version}${architecture}`
}

export function selectionFlags({ fromrepo, disablerepo, enablerepo, disableexcludes, setopt }: Selection): string[] {
  const repositories = fromrepo ? { disablerepo: '*', enablerepo: fromrepo } : { disablerepo, enablerepo }
  return longOptions({ ...repositories, disableexcludes, setopt })
}

function transactionFlags(options: TransactionOptions): string[] {
  const weak = options.install_recommends
  return [
    ...selectionFlags(options),
    ...longOptions({
      nogpgcheck: options.skip_verify,
      downloadonly: options.downloadonly,
      setopt: weak === undefined ? undefined : `install_weak_deps=${Number(weak)}`,
    }),
  ]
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

/** Reads the table that dnf shows before it asks whether to go on. */
export function parseOperations(output: string, normalize: (name: string) => string): Operation[] {
  return output.split(/^(?=\S)/m).flatMap((section) => {
    const action = ACTIONS.get(/^\w+/.exec(section)?.[0] ?? '')
    if (action === undefined) return []
    const read = (pattern: RegExp, as: Operation['action']) =>
      Array.from(section.matchAll(pattern), ([, name, architecture, version]) => ({
        action: as,
        name: normalize(`${name}.${architecture}`),
        version,
      }))
    return [...read(REPLACED, 'remove'), ...read(ROW, action)]
  })
}

/** Reads `dnf versionlock list`: `name-0:1.0-1.*` from dnf 4, `Package name: name` from dnf 5. */
export function parseLocks(output: string): Set<string> {
  const locks = output.matchAll(/^(?:([^\s!]+)-\d+:\S+|Package name: (\S+))$/gm)
  return new Set(Array.from(locks, ([, name, laterName = '']) => name ?? laterName))
}
