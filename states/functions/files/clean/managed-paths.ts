import { basename, dirname, join, relative, resolve } from 'node:path'
import { sshFiles } from '../../../../modules/accounts/ssh/backend.ts'
import { listMembers } from '../../../../modules/files/archives/layout.ts'
import { chooseFormat } from '../../../../modules/files/archives/member.ts'
import { EXTRACTED_PARAMS } from '../../../../modules/files/archives/params.ts'
import { parseOptions } from '../../../../modules/files/archives/selection.ts'
import { hostFiles } from '../../../../modules/files/backend.ts'
import { BACKUP_SUFFIX_PARAM } from '../../../../modules/files/host/text-file.ts'
import { fileSources } from '../../../../modules/files/sources/backend.ts'
import { sourceList } from '../../../../modules/files/sources/params.ts'
import { git } from '../../../../modules/git/backend.ts'
import { kernelModules } from '../../../../modules/settings/kmod/backend.ts'
import { kernelParameters } from '../../../../modules/settings/sysctl/backend.ts'
import type { MaybePromise } from '../../../../shared/base/async/maybe-promise.ts'
import { isExpected } from '../../../../shared/base/errors/brine-error.ts'
import { oneOrMore, text } from '../../../../shared/data/params/types.ts'
import { isTruthy } from '../../../../shared/data/values/compare.ts'
import type { Dict } from '../../../../shared/data/values/dict.ts'
import { str } from '../../../../shared/data/values/repr.ts'
import type { Probe } from '../../../api/state.ts'
import { argumentsOf, field, functionOf, saltenvOf } from '../../lowstate.ts'
import { listSourceTree, pathsInTree, TREE_PARAMS } from '../common/source-tree.ts'

/** A path that a state makes, edits or reads from. */
export interface ManagedPath {
  readonly path: string
  /** Whether a link at the path stands for what it points at. True if left out. */
  readonly followsLink?: boolean
  /** How much of it is kept where it is a subfolder of the folder that is cleaned. */
  readonly contents?: 'all' | 'unless filled'
  /** What the state puts in it, as relative paths. Asked only if needed, since that may take a download. */
  entries?(): Promise<string[]>
}

type Finder = (low: Dict, probe: Probe) => MaybePromise<ManagedPath[]>

/** What one state of the run manages, whether or not it has run yet. */
export async function managedPaths(low: Dict, probe: Probe): Promise<ManagedPath[]> {
  return [...(await ownPaths(low, probe)), ...localSources(low).filter(isOnHost)]
}

/** The same, less the sources that it only reads. */
export async function ownPaths(low: Dict, probe: Probe): Promise<ManagedPath[]> {
  const created = (oneOrMore(text).read(low.get('creates') ?? []) ?? []).map(whole)
  return [...(await finderOf(low)(low, probe)), ...created].filter(isOnHost)
}

function isOnHost({ path }: ManagedPath): boolean {
  return /^[/~][^\0]*$/.test(path)
}

/** Besides `name` and the sources, the arguments from which some finder takes a path. */
const PATH_ARGUMENTS = [
  ...['backupname', 'bin_env', 'config', 'datadir', 'dir', 'directory', 'file', 'fs_file'],
  ...['home', 'if_missing', 'link', 'output', 'path', 'signedby', 'target'],
]

/** The arguments that decide which paths this state manages. */
export function pathArguments(low: Dict): string[] {
  const sources = ['source', 'sources']
  if (finderOf(low) === nothing) return sources
  return [...(NAME_IS_NO_PATH.test(functionOf(low)) ? [] : ['name']), ...sources, ...PATH_ARGUMENTS]
}

const NAME_IS_NO_PATH =
  /^(alias|debconf|environ|event|gem|grains|group|host|http|iptables|kmod|locale|mysql_\w+|npm|pip|pkg|postgres_\w+|schedule|service|ssh_auth|ssh_known_hosts|sysctl|timezone)\./

function finderOf(low: Dict): Finder {
  return FINDERS.get(functionOf(low)) ?? FINDERS.get(field(low, 'state')) ?? named('name')
}

function whole(path: string): ManagedPath {
  return { path, contents: 'all' }
}

function named(...keys: string[]): (low: Dict) => ManagedPath[] {
  return (low) => keys.map((key) => whole(field(low, key)))
}

/** Without its source, the state would fail from then on. */
function localSources(low: Dict): ManagedPath[] {
  const sources = ['source', 'sources'].flatMap((key) => sourceList.read(low.get(key) ?? []) ?? [])
  return sources.map(({ url }) => whole(url.replace(/^file:\/\//, '')))
}

function movedAside(low: Dict): ManagedPath[] {
  const backupname = field(low, 'backupname')
  return backupname === '' ? [] : [whole(resolve(dirname(field(low, 'name')), backupname))]
}

const recurse: Finder = (low, probe) => {
  async function entries(): Promise<string[]> {
    const args = argumentsOf(low, TREE_PARAMS)
    return args ? pathsInTree(await listSourceTree(probe, '.', args, saltenvOf(low, probe))) : []
  }
  return [{ path: field(low, 'name'), entries }]
}

const copy: Finder = async (low, probe) => {
  const read = probe.read(hostFiles)
  const [name, source] = [await read.expandHome(field(low, 'name')), await read.expandHome(field(low, 'source'))]
  const path = isTruthy(low.get('subdir')) && read.isDirectory(name) ? join(name, basename(source)) : name
  const entries = async () => Array.from(read.walk(source), (entry) => relative(source, entry.path))
  return [{ ...whole(path), entries }]
}

const archive: Finder = (low, probe) => {
  async function entries(): Promise<string[]> {
    const args = argumentsOf(low, EXTRACTED_PARAMS)
    if (args === undefined) return []
    const source = await probe.read(fileSources).open(args.source, { ...args, saltenv: saltenvOf(low, probe) })
    const format = chooseFormat(args.archive_format, source.url)
    const file = { path: await source.path(), format, password: args.password }
    return (await listMembers(file, parseOptions(args.options, format))).map(({ path }) => path)
  }
  return [{ ...whole(field(low, 'name')), entries }, whole(field(low, 'if_missing'))]
}

const clone: Finder = (low, probe) => {
  const target = field(low, 'target') || field(low, 'name')
  async function entries(): Promise<string[]> {
    const kind = probe.read(git).kindOf(target)
    const inside = (folder: string) =>
      Array.from(probe.read(hostFiles).walk(join(target, folder)), ({ path }) => relative(target, path))
    if (kind !== 'work tree') return kind === 'bare' ? inside('.') : []
    const tracked = await probe.read(git).trackedPaths({ cwd: target, user: field(low, 'user') || undefined })
    // A submodule is listed as one path.
    const isFolder = (path: string) => probe.read(hostFiles).lstat(join(target, path))?.isDirectory()
    return ['.git', ...tracked].flatMap((path) => (isFolder(path) ? [path, ...inside(path)] : path))
  }
  return [{ ...whole(target), entries }]
}

const editWithBackup: Finder = async (low, probe) => {
  const read = probe.read(hostFiles)
  const name = field(low, 'name')
  const suffix = argumentsOf(low, { backup: BACKUP_SUFFIX_PARAM })?.backup ?? ''
  return [name, `${read.wayTo(await read.expandHome(name)).at(-1)}${suffix}`].map(whole)
}

/** Each backup of `file.line` has the time in its name. */
const line: Finder = async (low, probe) => {
  const read = probe.read(hostFiles)
  const name = field(low, 'name')
  const path = read.wayTo(await read.expandHome(name)).at(-1) ?? name
  const isBackup = (each: string) => each.replace(/\.\d{4}(-\d\d){5}$/, '') === basename(path)
  const backups = isTruthy(low.get('backup')) ? (read.list(dirname(path)) ?? []).filter(isBackup) : []
  return [name, ...backups.map((each) => join(dirname(path), each))].map(whole)
}

const repository: Finder = (low, probe) => {
  const name = field(low, 'name')
  const signedBy = /signed-by=([^\s\]]+)/.exec(name)?.[1] ?? field(low, 'signedby')
  const trusted = '/etc/apt/trusted.gpg.d'
  const keys = (probe.read(hostFiles).list(trusted) ?? []).filter((key) => key.startsWith('brine-'))
  const file = field(low, 'file') || (/\s/.test(name) ? '/etc/apt/sources.list' : `/etc/yum.repos.d/${name}.repo`)
  return [file, signedBy, ...keys.map((key) => join(trusted, key))].map(whole)
}

function sshFile(defaultConfig: (user: string | undefined) => string): Finder {
  return async (low, probe) => {
    const user = field(low, 'user') || undefined
    try {
      return [await probe.read(sshFiles).authorizedKeys(user, field(low, 'config') || defaultConfig(user))]
    } catch (error) {
      if (isExpected(error)) return []
      throw error
    }
  }
}

function configured(option: string): Finder {
  return async (_low, probe) => [whole(str(await probe.call('config.option', [option])))]
}

const nothing: Finder = () => []

/** By function, or else by module. Any other state, a custom one too, manages its `name` if that is a path. */
const FINDERS = new Map<string, Finder>(
  Object.entries({
    'file.absent': nothing,
    'file.accumulated': nothing,
    'file.missing': nothing,
    'file.not_cached': nothing,
    'file.pruned': nothing,
    'file.tidied': nothing,
    'file.directory': (low) => [{ path: field(low, 'name'), contents: 'unless filled' }, ...movedAside(low)],
    'file.symlink': (low) => [{ path: field(low, 'name'), followsLink: false }, ...movedAside(low)],
    'file.hardlink': named('name', 'target'),
    'file.recurse': recurse,
    'file.copy': copy,
    'file.line': line,
    'file.replace': editWithBackup,
    'file.blockreplace': editWithBackup,
    'file.comment': editWithBackup,
    'file.uncomment': editWithBackup,
    'archive.extracted': archive,
    'git.latest': clone,
    'git.present': clone,
    'git.cloned': clone,
    'git.detached': clone,
    'pkgrepo.managed': repository,
    'alternatives.install': (low) => [{ path: field(low, 'link'), followsLink: false }, whole(field(low, 'path'))],
    'user.present': (low) => [whole(field(low, 'home') || `~${field(low, 'name')}`)],
    'npm.installed': (low) => [whole(join(field(low, 'dir'), 'node_modules'))],
    'pip.installed': named('target', 'bin_env'),
    'postgres_cluster.present': named('datadir'),
    'postgres_tablespace.present': named('directory'),
    'mount.fstab_present': named('fs_file', 'config'),
    'mount.unmounted': named('config'),
    mount: named('name', 'config'),
    mysql_query: named('output'),
    sysctl: (low, probe) => [whole(field(low, 'config') || probe.read(kernelParameters).defaultConfig())],
    kmod: (_low, probe) => [whole(probe.read(kernelModules).bootList)],
    host: configured('hosts.file'),
    alias: configured('aliases.file'),
    ssh_auth: sshFile(() => '.ssh/authorized_keys'),
    ssh_known_hosts: sshFile((user) => (user === undefined ? '/etc/ssh/ssh_known_hosts' : '.ssh/known_hosts')),
    acl: (low) => [{ path: field(low, 'name') }],
    cmd: nothing,
    cron: nothing,
    module: nothing,
    test: nothing,
  } satisfies Record<string, Finder>),
)
