import { statSync } from 'node:fs'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import { currentUser } from '../base/current-user.ts'
import { BrineError } from '../base/errors/brine-error.ts'
import { didYouMean } from '../base/errors/suggest.ts'
import { readParam } from '../data/params/bind.ts'
import type { Params } from '../data/params/params.ts'
import { isTruthy } from '../data/values/compare.ts'
import { Dict } from '../data/values/dict.ts'
import { str } from '../data/values/repr.ts'
import type { Value } from '../data/values/value.ts'
import { FUNCTION_OPTIONS } from './common-options.ts'
import { type ConfigFiles, type Role, readReadableFiles, subjectOf } from './config-files.ts'
import { type ConfigFault, faultsOf, throwFaults } from './faults.ts'
import { GIT_OPTIONS } from './git-options.ts'
import { MASTER_OPTIONS, MASTER_REFUSED } from './master-options.ts'
import { MINION_FACTS, MINION_OPTIONS, MINION_REFUSED } from './minion-options.ts'
import { PILLAR_OPTIONS } from './pillar-options.ts'
import { PYTHON_OPTIONS } from './python-options.ts'
import { defaultsOf } from './read-options.ts'
import { RENDER_OPTIONS } from './render-options.ts'
import { adaptRestCherrypy } from './rest-cherrypy.ts'
import { adaptSaltForms } from './salt-forms.ts'
import { saltMinionFaults } from './salt-minion-options.ts'
import { isSdbProfile } from './sdb-urls.ts'
import { STATE_OPTIONS } from './state-options.ts'

export const DEFAULT_CONFIG_DIRECTORY = '/etc/brine'

const TREE_OPTIONS = {
  ...RENDER_OPTIONS,
  ...STATE_OPTIONS,
  ...PILLAR_OPTIONS,
  ...GIT_OPTIONS,
  ...FUNCTION_OPTIONS,
  ...PYTHON_OPTIONS,
}

export const DECLARED_OPTIONS: Readonly<Record<Role, Params>> = {
  master: { ...TREE_OPTIONS, ...MASTER_OPTIONS },
  minion: { ...TREE_OPTIONS, ...MINION_OPTIONS },
}

const REFUSED_OPTIONS = { master: MASTER_REFUSED, minion: MINION_REFUSED }
const PATHS_UNDER_ROOT = [
  'pki_dir',
  'cachedir',
  'extension_modules',
  'data_dir',
  'sock_dir',
  'log_file',
  'pidfile',
  'autosign_file',
  'autoreject_file',
]

export interface LoadedConfig {
  /** Every option, defaults and unknown ones too, as trees see them. Paths are absolute and under `root_dir`. */
  readonly opts: Dict
  /** Only what the files set. */
  readonly settings: Dict
  /** One for each option that Brine does not use, and each include that names no file. */
  readonly warnings: readonly string[]
}

export interface InspectedConfig extends LoadedConfig {
  /** An option that is at fault has its default in `opts`. */
  readonly faults: readonly ConfigFault[]
  readonly files: ConfigFiles
}

/**
 * Reads and checks a role's configuration, and throws for all its faults together. `overrides` come from the command
 * line, and `root_dir` moves no path in them.
 */
export function loadConfig(directory: string, role: Role, overrides?: Dict): LoadedConfig {
  const { opts, settings, warnings, faults } = inspectConfig(directory, role, overrides)
  throwFaults(faults)
  return { opts, settings, warnings }
}

/** Like `loadConfig`, but gives the faults, for a caller that has more to add. */
export function inspectConfig(
  directory: string,
  role: Role,
  overrides: Dict = new Dict(),
  files = readFolder(directory, role),
): InspectedConfig {
  const faults = [...files.faults]
  const warnings = [...files.warnings, ...adaptSaltForms(files, role, faults), ...checkSettings(files, role, faults)]
  if (role === 'master') {
    faults.push(...saltMinionFaults(files))
    warnings.push(...adaptRestCherrypy(files, faults))
  }
  const faulty = new Set<Value | undefined>(faults.map(({ option }) => option))
  const opts = defaultsOf(DECLARED_OPTIONS[role]).update(role === 'minion' ? MINION_FACTS : [])
  opts.set('user', currentUser())
  for (const [name, value] of [...[...files.settings].filter(([each]) => !faulty.has(each)), ...overrides])
    if (value !== null || !opts.has(name)) opts.set(name, value)
  opts.set('config_dir', resolve(directory)).set('conf_file', resolve(directory, role))
  placeUnderRoot(opts, overrides, role === 'master' && isShared(files.settings))
  return { opts, settings: files.settings, warnings, faults, files }
}

function readFolder(directory: string, role: Role): ConfigFiles {
  if (directory !== DEFAULT_CONFIG_DIRECTORY && !statSync(directory, { throwIfNoEntry: false })?.isDirectory())
    throw new BrineError('not_found', `there is no configuration folder ${directory}`)
  return readReadableFiles(directory, role)
}

/** Adds to `faults`, and gives the warnings. */
function checkSettings(files: ConfigFiles, role: Role, faults: ConfigFault[]): string[] {
  const declared = new Map(Object.entries(DECLARED_OPTIONS[role]))
  const warnings: string[] = []
  for (const [key, value] of files.settings) {
    const name = str(key)
    const subject = subjectOf(files, name)
    const param = declared.get(name)
    if (param !== undefined) faults.push(...faultsOf(name, () => readParam(param, value, subject)))
    else if (REFUSED_OPTIONS[role].includes(name) && isTruthy(value)) {
      const message = `${subject} is not supported, and ignoring it would change what is applied or allowed`
      faults.push({ option: name, error: new BrineError('unsupported', message) })
    } else if (!isModuleSetting(name, role) && !isSdbProfile(value))
      warnings.push(`${subject} is not used by Brine.${didYouMean(name, declared.keys())}`)
  }
  return warnings
}

/** Such as `mysql.host`, which a module reads through `config.get`. */
function isModuleSetting(name: string, role: Role): boolean {
  // A mistyped `auth.ldap.starttls` must not pass in silence.
  if (role === 'master' && /^auth\.(ldap|pam|oidc)\./.test(name)) return false
  return /\.|(^|-)docker-registries$/.test(name)
}

function placeUnderRoot(opts: Dict, overrides: Dict, shared: boolean): void {
  const root = resolve(str(opts.get('root_dir') ?? defaultRoot(shared)))
  opts.set('root_dir', root)
  for (const name of PATHS_UNDER_ROOT.filter((each) => !overrides.has(each))) {
    const path = opts.get(name)
    if (typeof path === 'string' && !path.startsWith(`${root}/`)) opts.set(name, join(root, path))
  }
}

/** A master that names its own user, or others who may use it, must be in the same place for all of them and for root. */
function isShared(settings: Dict): boolean {
  return isTruthy(settings.get('user')) || isTruthy(settings.get('publisher_acl'))
}

/** Only root can write below /, so anyone else's data goes where their other programs keep state. */
function defaultRoot(shared: boolean): string {
  return process.geteuid?.() === 0 || shared
    ? '/'
    : join(process.env.XDG_STATE_HOME || join(homedir(), '.local/state'), 'brine')
}
