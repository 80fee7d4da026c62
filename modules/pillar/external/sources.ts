import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { Args, Params } from '../../../shared/data/params/params.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import {
  bindConfig,
  CLASSIFIER_PARAMS,
  COMMAND_PARAMS,
  FILE_TREE_PARAMS,
  HTTP_PARAMS,
  NODEGROUPS_PARAMS,
  VAULT_PARAMS,
} from './params.ts'
import type { BuiltInSource, RunSource, SourceCall } from './source.ts'
import { readStackConfig } from './stack-config.ts'

/** A source whose arguments are `params`, and whose code is loaded when it first runs. */
function taking<P extends Params>(
  params: P,
  load: () => Promise<(args: Args<P>, call: SourceCall) => Promise<Value>>,
): BuiltInSource {
  return {
    configure(label, config) {
      const args = bindConfig(label, params, config)
      return async (call) => (await load())(args, call)
    },
  }
}

const REPLACEABLE = { isReplaceable: true, seesPillar: true }
const LOCAL = { ...REPLACEABLE, isPure: true }

const BUILT_IN: Readonly<Record<string, BuiltInSource>> = {
  cmd_yaml: taking(COMMAND_PARAMS, async () => (await import('./command.ts')).yamlCommandSource),
  cmd_json: taking(COMMAND_PARAMS, async () => (await import('./command.ts')).jsonCommandSource),
  http_json: taking(HTTP_PARAMS, async () => (await import('./http-json.ts')).fetchJsonSource),
  puppet: { ...REPLACEABLE, ...taking(CLASSIFIER_PARAMS, async () => (await import('./command.ts')).puppetSource) },
  vault: { ...REPLACEABLE, ...taking(VAULT_PARAMS, async () => (await import('./vault.ts')).vaultSource) },
  file_tree: { ...LOCAL, ...taking(FILE_TREE_PARAMS, async () => (await import('./file-tree.ts')).fileTreeSource) },
  nodegroups: {
    ...LOCAL,
    ...taking(NODEGROUPS_PARAMS, async () => (await import('./nodegroups.ts')).nodegroupsSource),
  },
  stack: {
    ...LOCAL,
    configure(label, config) {
      const stack = readStackConfig(label, config)
      return async (call) => (await import('./stack.ts')).stackSource(stack, call)
    },
  },
}

export const BUILT_IN_SOURCES = [...Object.keys(BUILT_IN), 'git']

export type ExternalSource = Omit<BuiltInSource, 'configure'> & {
  readonly name: string
  /** Names the source in errors. It leaves out the arguments, which may hold credentials. */
  readonly label: string
  /** Why the built-in source cannot take these arguments. A module that replaces it still may. */
  readonly refusal?: BrineError
} & (
    | { readonly kind: 'builtIn'; readonly run: RunSource; readonly config: Value }
    | { readonly kind: 'module'; readonly config: Value }
    | { readonly kind: 'git'; readonly position: number }
  )

export function readExternalSources(entries: readonly Dict[], excluded: readonly string[]): ExternalSource[] {
  return entries
    .flatMap((entry, index) => {
      if (entry.size === 0) throw new BrineError('invalid', `option 'ext_pillar': entry ${index + 1} is empty`)
      return Array.from(entry, ([name, config]) => ({ name: str(name), config, position: index + 1 }))
    })
    .filter(({ name }) => !excluded.includes(name))
    .map(({ name, config, position }) => readSource(name, position, config))
}

function readSource(name: string, position: number, config: Value): ExternalSource {
  const label = `ext_pillar ${position} (${name})`
  // Its remotes are in a revision's pins.
  if (name === 'git') return { name, label, kind: 'git', position }
  const builtIn = Object.hasOwn(BUILT_IN, name) ? BUILT_IN[name] : undefined
  if (builtIn === undefined) return { name, label, seesPillar: true, kind: 'module', config }
  const { configure, ...traits } = builtIn
  const source = { name, label, ...traits, kind: 'builtIn', config } as const
  try {
    return { ...source, run: configure(label, config) }
  } catch (refusal) {
    if (!(traits.isReplaceable && refusal instanceof BrineError)) throw refusal
    return { ...source, refusal, run: () => Promise.reject(refusal) }
  }
}
