import { messageOf } from '../../../shared/base/errors/brine-error.ts'
import type { Context } from '../../api/context.ts'
import { longOptions, requireOperand } from '../../process/arguments.ts'
import { ARCHITECTURE, openRpm, PACKAGE_FORMAT } from '../rpm/rpm.ts'
import {
  type Choice,
  NOTHING_REFRESHED,
  type PackageManager,
  type Selection,
  type TransactionOptions,
} from '../system/manager.ts'
import { compareRpmVersions } from '../versions/rpm.ts'
import { parseListing, parseLocks, parseOperations } from './parse.ts'
import { Dnf, failure } from './run-dnf.ts'

const UPGRADES_EXIST = 100
const NO_REPOSITORIES = /no enabled repositories/

export function openDnf(context: Context): PackageManager {
  const dnf = new Dnf(context.log)
  const rpm = openRpm(context, specification)
  const { normalizeName } = rpm.queries

  async function answer(args: readonly string[], selection: Selection, successes = [0]): Promise<string> {
    const result = await dnf.ask(['-q', ...args], selection)
    if (successes.includes(result.status) || NO_REPOSITORIES.test(result.stderr)) return result.stdout
    throw failure(result)
  }

  /** Every version that the repositories have, whatever their priorities. */
  const repoquery = async (selection: Selection, ...args: string[]) =>
    rpm.parse(await answer(['repoquery', `--queryformat=${PACKAGE_FORMAT}`, ...args], selection))

  function newest(listing: string): Map<string, string> {
    const packages = parseListing(listing, normalizeName)
    return new Map(Array.from(packages, ([name, versions]) => [name, versions.sort(compareRpmVersions).at(-1) ?? '']))
  }

  async function transact(verb: string, operands: readonly string[], options: TransactionOptions): Promise<void> {
    if (operands.length > 0)
      await dnf.act([verb, ...longOptions({ downloadonly: options.downloadonly }), ...operands], options)
  }

  async function simulate(
    verb: string,
    operands: readonly string[],
    options: TransactionOptions,
    flags: string[] = [],
  ) {
    if (operands.length === 0) return []
    // The status tells nothing, since dnf counts the answer no as a failure. After a real one there is no table.
    const { stdout } = await dnf.ask(['--assumeno', ...flags, verb, ...operands], options)
    return parseOperations(stdout, normalizeName)
  }

  async function makeCache(selection: Selection, ...flags: string[]): Promise<void> {
    try {
      await dnf.act([...flags, 'makecache'], selection)
    } catch (error) {
      // A package may still come from a file.
      if (!NO_REPOSITORIES.test(messageOf(error))) throw error
    }
  }

  return {
    family: 'dnf',
    ...rpm.queries,

    async holds() {
      const result = await dnf.ask(['-q', 'versionlock', 'list'])
      if (result.status === 0 || /No such command/.test(result.stderr)) return parseLocks(result.stdout)
      throw failure(result)
    },

    async offers(names, selection) {
      if (names.length === 0) return new Map()
      const found = [...(await repoquery(selection, ...names.map(packageName)))]
      // Where there is a choice it is dnf's, which heeds the repositories' priorities.
      const open = found.flatMap(([name, versions]) => (versions.length > 1 ? name : []))
      const chosen = newest(open.length > 0 ? await answer(['list', ...open], selection) : '')
      return new Map(
        found.map(([name, versions]) => [
          name,
          { candidate: versions.length > 1 ? chosen.get(name) : versions[0], versions: versions.toReversed() },
        ]),
      )
    },

    async upgrades(options) {
      const found = newest(await answer(['check-update'], options, [0, UPGRADES_EXIST]))
      for (const name of await this.holds()) found.delete(name)
      return found
    },

    simulateInstall(choices, held, options) {
      // Version locks are a plugin of dnf 4, and excludes to dnf 5.
      const unlocking = dnf.isVersion5 ? '--setopt=disable_excludes=*' : '--disableplugin=versionlock'
      return rpm.withOperands(choices, options, ({ install }) =>
        simulate('install', install, options, held.length > 0 ? [unlocking] : []),
      )
    },

    simulateRemove: (choices, _purge, options) => simulate('remove', choices.map(specification), options),

    async simulateUpgrade(names, options) {
      // dnf 4 would complain of a repository that has no signing key, even with nothing to upgrade.
      const unverified = { ...options, skip_verify: true }
      const result = await dnf.ask(['--assumeno', 'upgrade', ...(names ?? []).map(packageName)], unverified)
      const isResolved = result.status === 0 || /^Transaction Summary/m.test(result.stdout)
      if (!isResolved && !NO_REPOSITORIES.test(result.stderr)) throw failure(result)
      return parseOperations(result.stdout, normalizeName)
    },

    async providers(capability, selection) {
      const filter = `--whatprovides=${capability}`
      const found = [await repoquery(selection, '--installed', filter), await repoquery(selection, filter)]
      return [...new Set(found.flatMap((packages) => [...packages.keys()]))]
    },

    async refresh(selection) {
      await makeCache(selection, '--refresh')
      return NOTHING_REFRESHED
    },

    completeIndex: makeCache,

    install: (choices, options) =>
      rpm.withOperands(choices, options, async ({ install, reinstall }) => {
        await transact('install', install, options)
        await transact('reinstall', reinstall, options)
      }),

    remove: (choices, _purge, options) => transact('remove', choices.map(specification), options),

    upgrade: (names, options) =>
      dnf.act(
        ['upgrade', ...longOptions({ downloadonly: options.downloadonly }), ...(names ?? []).map(packageName)],
        options,
      ),

    autoremove: () => dnf.act(['autoremove']),
    setHold: (names, held) => dnf.act(['versionlock', held ? 'add' : 'delete', ...names.map(packageName)]),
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
