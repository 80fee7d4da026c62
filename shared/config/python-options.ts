import { existsSync } from 'node:fs'
import { defaulted, optional, type Params } from '../data/params/params.ts'
import { either, flag, oneOf, oneOrMore, text, type ValueType } from '../data/params/types.ts'
import { Dict } from '../data/values/dict.ts'
import type { Value } from '../data/values/value.ts'
import { readOptions } from './read-options.ts'

/** Where Salt's packages put their interpreter. */
export const PACKAGED_SALT_PYTHON = '/opt/saltstack/salt/bin/python3'

/** What to do about something that only Salt has, where there is no Salt. */
export const INSTALL_SALT = 'install Salt, or set salt_python to a Python that has it'

/** One entry of the option `engines`. */
export interface Engine {
  readonly name: string
  /** Its `engine_module`, or else its name. */
  readonly module: string
  /** The keywords of the module's `start`. */
  readonly settings: Dict
}

const engineList: ValueType<Engine[]> = {
  label: 'a list of names, each alone or with a dict of settings',
  read(value) {
    const items = value instanceof Dict ? [value] : value
    if (!Array.isArray(items)) return undefined
    const entries = items.flatMap((item): [Value, Value][] => (item instanceof Dict ? [...item] : [[item, null]]))
    const engines = entries.flatMap(([name, settings]) => engineOf(name, settings ?? new Dict()) ?? [])
    return engines.length === entries.length ? engines : undefined
  },
}

function engineOf(name: Value, given: Value): Engine | undefined {
  if (typeof name !== 'string' || !(given instanceof Dict)) return undefined
  const settings = given.copy()
  const module = settings.get('engine_module') ?? name
  settings.delete('engine_module')
  return typeof module === 'string' ? { name, module, settings } : undefined
}

const foldersOf = (code: string) => optional(oneOrMore(text), `Folders on this host with Python ${code}.`)

export const PYTHON_OPTIONS = {
  salt_python: defaulted(
    either(flag, text),
    true,
    `A Python that has Salt, which supplies whatever is not built in. \`True\` is \`${PACKAGED_SALT_PYTHON}\` if that exists, and \`False\` is none.`,
  ),
  module_dirs: optional(
    oneOrMore(text),
    'Folders of Python on this host, each with execution modules, or with subfolders such as `states` or `_runners`.',
  ),
  states_dirs: foldersOf('states'),
  grains_dirs: foldersOf('grains'),
  utils_dirs: foldersOf('code that other modules import'),
  runner_dirs: foldersOf('runners'),
  pillar_dirs: foldersOf('external pillars'),
  engines_dirs: foldersOf('engines'),
  beacons_dirs: foldersOf("beacons, for Salt's Python"),
  render_dirs: foldersOf("renderers, for Salt's Python"),
  returner_dirs: foldersOf("returners, for Salt's Python"),
  engines: optional(engineList, 'The [engines](../scripts.md#engines) to keep running, each with its settings.'),
  event_match_type: optional(
    oneOf('startswith', 'endswith', 'find', 'regex', 'fnmatch'),
    'How a [Python listener](../scripts.md) matches tags if it does not say. Unless set, by `startswith`.',
  ),
} satisfies Params

export function enginesOf(opts: Dict): readonly Engine[] {
  return readOptions({ engines: PYTHON_OPTIONS.engines }, opts).engines ?? []
}

/** The interpreter that `salt_python` stands for at this moment, if any. Nothing is started. */
export function saltPythonOf(opts: Dict): string | undefined {
  const setting = readOptions({ salt_python: PYTHON_OPTIONS.salt_python }, opts).salt_python
  if (setting === true) return existsSync(PACKAGED_SALT_PYTHON) ? PACKAGED_SALT_PYTHON : undefined
  return setting || undefined
}
