import { join } from 'node:path'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { fnmatch, hasGlob } from '../../../shared/data/python/glob.ts'
import type { Context } from '../../api/context.ts'
import { hostFiles } from '../../files/backend.ts'
import { longOptions, requireOperand } from '../../process/arguments.ts'
import { ARCHITECTURE, openRpm } from '../rpm/rpm.ts'
import {
  addVersion,
  type Choice,
  type Operation,
  type PackageManager,
  type Selection,
  type TransactionOptions,
} from '../system/manager.ts'
import { compareRpmVersions } from '../versions/rpm.ts'
import { parseCandidates, parseLocks, parseOperations, parseRefresh, parseSolvables } from './parse.ts'
import { runZypper, STATUS } from './run-zypper.ts'

const CONFIGURATION = '/etc/zypp/zypp.conf'

/** A verb with its flags, and its operands. */
type Command = readonly string[]

export function openZypper(context: Context): PackageManager {
  const rpm = openRpm(context, specification)
  const { normalizeName } = rpm.queries

  const ask = (verb: string, args: readonly string[], { fromrepo }: Selection = {}) =>
    runZypper(['--no-refresh', verb, ...longOptions({ repo: fromrepo || undefined }), ...args], context.log, {
      tolerated: Object.values(STATUS),
    })

  const search = async (args: readonly string[], selection: Selection) =>
    parseSolvables(
      await ask('search', ['--details', '--case-sensitive', '--type=package', ...args], selection),
      'solvable',
    )

  const transact = (command: Command, { skip_verify, env }: TransactionOptions) =>
    runZypper(['--no-refresh', ...longOptions({ 'no-gpg-checks': skip_verify }), ...command], context.log, {
      env,
      tolerated: [STATUS.skippedRepositories],
    })

  async function simulate([verb = '', ...args]: Command, options: TransactionOptions): Promise<Operation[]> {
    return parseOperations(await transact([verb, '--dry-run', ...args], options), normalizeName)
  }

  /** zypper has no flag that sets its locks aside, but its configuration has a setting. */
  function withoutLocks<T>(options: TransactionOptions, work: (options: TransactionOptions) => Promise<T>): Promise<T> {
    const { read, write } = context.use(hostFiles)
    return write.withScratchDirectory(async (folder) => {
      const path = join(folder, 'zypp.conf')
      await write.overwrite(path, `${read.text(CONFIGURATION) ?? ''}\n[main]\nlocksfile.apply = false\n`)
      return work({ ...options, env: { ...options.env, ZYPP_CONF: path } })
    })
  }

  return {
    family: 'zypper',
    ...rpm.queries,
    holds: async () => parseLocks(await ask('locks', [])),

    async offers(names, selection) {
      if (names.length === 0) return new Map()
      const bare = names.map((name) => packageName(name).replace(ARCHITECTURE, ''))
      // Without the flag, a plain name finds all that contain it. With it, a glob finds nothing.
      const found = await search([...longOptions({ 'match-exact': !bare.some(hasGlob) }), ...bare], selection)
      const offered = new Map<string, string[]>()
      for (const { name, version, isOnOffer } of found)
        if (isOnOffer && bare.some((pattern) => fnmatch(name.replace(ARCHITECTURE, ''), pattern)))
          addVersion(offered, normalizeName(name), version)
      if (offered.size === 0) return new Map()
      const chosen = parseCandidates(await ask('info', ['--type=package', ...bare], selection))
      const candidates = new Map(chosen.map(([name, version]) => [normalizeName(name), version]))
      return new Map(
        Array.from(offered, ([name, versions]) => [
          name,
          { candidate: candidates.get(name), versions: versions.sort(compareRpmVersions).reverse() },
        ]),
      )
    },

    async upgrades(options) {
      const updates = parseSolvables(await ask('list-updates', [], options), 'update')
      return new Map(updates.map(({ name, version }) => [normalizeName(name), version]))
    },

    simulateInstall: (choices, held, options) =>
      rpm.withOperands(choices, options, async ({ install }) => {
        if (install.length === 0) return []
        const work = (each: TransactionOptions) => simulate(installing(install, choices, each), each)
        return held.length > 0 ? withoutLocks(options, work) : work(options)
      }),

    simulateRemove: async (choices, _purge, options) =>
      choices.length > 0 ? simulate(removing(choices), options) : [],
    simulateUpgrade: (names, options) => simulate(upgrading(names, options), options),

    async providers(capability, selection) {
      const found = await search(['--provides', '--match-exact', requireOperand(capability, 'package name')], selection)
      return [...new Set(found.map(({ name }) => normalizeName(name)))]
    },

    refresh: async () =>
      parseRefresh(await runZypper(['refresh'], context.log, { tolerated: [STATUS.noRepositories] })),

    install: (choices, options) =>
      rpm.withOperands(choices, options, async ({ install, reinstall }) => {
        if (install.length > 0) await transact(installing(install, choices, options), options)
        if (reinstall.length > 0) await transact(installing(['--force', ...reinstall], choices, options), options)
      }),

    async remove(choices, _purge, options) {
      await transact(removing(choices), options)
    },

    async upgrade(names, options) {
      await transact(upgrading(names, options), options)
    },

    async autoremove() {
      throw new BrineError(
        'unsupported',
        "zypper has no autoremove. 'zypper packages --unneeded' lists what it would take",
      )
    },

    async setHold(names, held) {
      await runZypper([held ? 'addlock' : 'removelock', ...names.map(packageName)], context.log)
    },
  }
}

function installing(operands: readonly string[], choices: readonly Choice[], options: TransactionOptions): Command {
  const isExact = choices.some(({ version, file }) => (version ?? file) !== undefined)
  const flags = longOptions({ from: options.fromrepo || undefined, oldpackage: isExact })
  return ['install', '--name', ...flags, ...fetchingFlags(options), ...operands]
}

function removing(choices: readonly Choice[]): Command {
  return ['remove', '--name', ...choices.map(specification)]
}

function upgrading(names: readonly string[] | undefined, options: TransactionOptions): Command {
  const verb = options.dist_upgrade && names === undefined ? 'dist-upgrade' : 'update'
  const flags = longOptions({ [verb === 'update' ? 'repo' : 'from']: options.fromrepo || undefined })
  return [verb, ...flags, ...fetchingFlags(options), ...(names ?? []).map(packageName)]
}

function fetchingFlags({ install_recommends, downloadonly }: TransactionOptions): string[] {
  return longOptions({
    'auto-agree-with-licenses': true,
    recommends: install_recommends === true,
    'no-recommends': install_recommends === false,
    'download-only': downloadonly,
  })
}

/** To zypper, a leading sign turns an install into a removal or the reverse, and a prefix with a colon names a kind. */
function packageName(name: string): string {
  if (/^(patch|pattern|product):/.test(name))
    throw new BrineError('unsupported', `Brine manages zypper's packages only, and not ${JSON.stringify(name)}`)
  if (!/^[\w*?[][\w+.*?[\]-]*$/.test(name))
    throw new BrineError('invalid', `${JSON.stringify(name)} is not a valid package name`)
  return name
}

function specification({ name, version }: Choice): string {
  return version === undefined ? packageName(name) : `${packageName(name)}=${version}`
}
