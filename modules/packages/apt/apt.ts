import { statSync } from 'node:fs'
import { join } from 'node:path'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { nonBlankLines } from '../../../shared/base/text/lines.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Context } from '../../api/context.ts'
import { hostFiles } from '../../files/backend.ts'
import { longOptions, requireOperand } from '../../process/arguments.ts'
import { runChecked, runTool } from '../../process/run-tool.ts'
import type { Choice, PackageManager, Selection, TransactionOptions } from '../system/manager.ts'
import { compareDebianVersions } from '../versions/debian.ts'
import { parseOperations, parsePolicy, parseSimulation, parseStatus, parseUpdate, STATUS_FORMAT } from './parse.ts'
import { runWhenUnlocked } from './run-dpkg.ts'

/** Without this, apt reads an unknown name such as `lib.*` as a regular expression and installs all that it matches. */
const NAMES_ARE_NOT_PATTERNS = ['-o', 'APT::Cmd::Pattern-Only=true']

/** dpkg notes each step in the folder, and then replaces the file. */
const DPKG_DATABASE = ['/var/lib/dpkg/updates', '/var/lib/dpkg/status']

export function openApt(context: Context): PackageManager {
  const native = ['', 'all', 'any', str(context.grains.get('osarch') ?? '')]
  const normalizeName = (name: string) =>
    name.replace(/:([^:]*)$/, (suffix, architecture) => (native.includes(architecture) ? '' : suffix))
  const status = async () =>
    parseStatus(await runChecked(['dpkg-query', '--show', `--showformat=${STATUS_FORMAT}`]), normalizeName)
  const aptGet = (verb: string, operands: readonly string[], options: TransactionOptions, flags: string[] = []) =>
    runWhenUnlocked(['apt-get', ...transactionFlags(options), ...flags, verb, '--', ...operands], context.log, {
      env: options.env,
    })

  function install(choices: readonly Choice[], options: TransactionOptions, flags: string[] = []): Promise<string> {
    const files = context.use(hostFiles).write
    return files.withScratchDirectory(async (folder) => {
      const operands = []
      for (const choice of choices) {
        // apt takes an argument for a file only by its ending, which a cached copy lacks.
        const link = join(folder, `${operands.length}.deb`)
        if (choice.file !== undefined) await files.symlink(choice.file, link)
        operands.push(choice.file === undefined ? specification(choice) : link)
      }
      const exact = choices.some((choice) => choice.version !== undefined)
      return aptGet('install', operands, options, [...flags, ...longOptions({ 'allow-downgrades': exact })])
    })
  }

  function remove(choices: readonly Choice[], purge: boolean, options: TransactionOptions, flags: string[] = []) {
    const names = choices.map(({ name }) => name)
    return aptGet(purge ? 'purge' : 'remove', names, options, flags)
  }

  return {
    family: 'apt',
    compareVersions: compareDebianVersions,
    normalizeName,
    inventory: status,
    stamp: () => DPKG_DATABASE.map(stampOf).join(),
    holds: async () => (await status()).holds,

    async offers(names, selection) {
      if (names.length === 0) return new Map()
      const flags = [...NAMES_ARE_NOT_PATTERNS, ...selectionFlags(selection)]
      return parsePolicy(await runChecked(['apt-cache', ...flags, 'policy', '--', ...names.map(packageName)]))
    },

    upgrades: async (options) => parseSimulation(await simulatedUpgrade(options)),

    async simulateInstall(choices, held, options) {
      const flags = longOptions({ simulate: true, 'allow-change-held-packages': held.length > 0 })
      return parseOperations(await install(choices, options, flags), normalizeName)
    },

    async simulateRemove(choices, purge, options) {
      return parseOperations(await remove(choices, purge, options, ['--simulate']), normalizeName)
    },

    async simulateUpgrade(names, options) {
      if (names !== undefined) {
        // Of named packages, only those are upgraded that a full upgrade would not keep back.
        const upgrades = await this.upgrades({ ...options, dist_upgrade: true })
        return [...upgrades].flatMap(([name, version]) =>
          names.includes(name) ? { action: 'replace' as const, name, version } : [],
        )
      }
      return parseOperations(await simulatedUpgrade(options), normalizeName)
    },

    async providers(capability) {
      const output = await runChecked([
        'apt-cache',
        ...NAMES_ARE_NOT_PATTERNS,
        'showpkg',
        '--',
        packageName(capability),
      ])
      const listed = nonBlankLines(output.split(/^Reverse Provides: *$/m)[1] ?? '')
      return [...new Set(listed.map((line) => normalizeName(line.replace(/ .*/, ''))))]
    },

    async describeFile(path) {
      const fields = await runChecked(['dpkg-deb', '--field', '--', path, 'Package', 'Architecture', 'Version'])
      const [name, architecture, version = ''] = nonBlankLines(fields).map((line) => line.replace(/^\w+: /, ''))
      return { name: normalizeName(`${name}:${architecture}`), version }
    },

    async verify(name, options) {
      if (options.length > 0) throw new BrineError('unsupported', 'verify_options are for rpm; dpkg has none')
      return runChecked(['dpkg', '--verify', '--', name])
    },

    async ownerOf(path) {
      const { stdout } = await runTool(['dpkg-query', '--search', '--', path])
      const owners = nonBlankLines(stdout).find((line) => !/^(local )?diversion /.test(line))
      return owners && normalizeName(owners.replace(/[:,] .*/, ''))
    },

    secondsSinceRefresh() {
      const lists = statSync('/var/lib/apt/lists', { throwIfNoEntry: false })
      return lists && (Date.now() - lists.mtimeMs) / 1000
    },

    refresh: async () => parseUpdate(await runWhenUnlocked(['apt-get', '-q', 'update'], context.log)),

    async install(choices, options) {
      await install(choices, options)
    },

    async remove(choices, purge, options) {
      await remove(choices, purge, options)
    },

    async upgrade(names, options) {
      if (names === undefined) await aptGet(upgradeVerb(options), [], options)
      else await aptGet('install', names.map(packageName), { ...options, only_upgrade: true })
    },

    async autoremove(purge) {
      await aptGet(purge ? 'autopurge' : 'autoremove', [], {})
    },

    async setHold(names, held) {
      const verb = held ? 'hold' : 'unhold'
      await runWhenUnlocked(['apt-mark', ...NAMES_ARE_NOT_PATTERNS, verb, '--', ...names.map(packageName)], context.log)
    },
  }
}

function stampOf(path: string): string {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false })
  return `${stats?.ino} ${stats?.size} ${stats?.ctimeNs}`
}

/** To apt, a final dash means "remove", and a leading `?` or `~` begins a search. */
function packageName(name: string): string {
  if (!/^[\w*][\w+.*:-]*$/.test(name) || name.endsWith('-'))
    throw new BrineError('invalid', `${JSON.stringify(name)} is not a valid package name`)
  return name
}

function specification({ name, version }: Choice): string {
  return version === undefined ? packageName(name) : `${packageName(name)}=${requireOperand(version, 'version')}`
}

function simulatedUpgrade(options: TransactionOptions): Promise<string> {
  return runChecked(['apt-get', '--simulate', ...selectionFlags(options), upgradeVerb(options)])
}

function upgradeVerb({ dist_upgrade }: TransactionOptions): string {
  return dist_upgrade ? 'dist-upgrade' : 'upgrade'
}

function selectionFlags({ fromrepo }: Selection): string[] {
  return fromrepo ? ['-o', `APT::Default-Release=${fromrepo}`] : []
}

function transactionFlags(options: TransactionOptions): string[] {
  const conffiles = options.force_conf_new ? ['confnew'] : ['confold', 'confdef']
  return [
    ...['-q', '-y', '-o', 'Dpkg::Use-Pty=0', ...NAMES_ARE_NOT_PATTERNS],
    ...conffiles.flatMap((choice) => ['-o', `DPkg::Options::=--force-${choice}`]),
    ...selectionFlags(options),
    ...longOptions({
      'install-recommends': options.install_recommends === true,
      'no-install-recommends': options.install_recommends === false,
      'only-upgrade': options.only_upgrade,
      'allow-unauthenticated': options.skip_verify,
      'force-yes': options.force_yes,
      'download-only': options.downloadonly,
      reinstall: options.reinstall,
    }),
  ]
}
