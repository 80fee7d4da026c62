import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { bind } from '../../../shared/data/params/bind.ts'
import { type Args, defaulted, optional, type Params, required } from '../../../shared/data/params/params.ts'
import { flag, listOf, mapOf, refine, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'

export const BUILT_IN_SOURCES = ['cmd_yaml', 'cmd_json', 'http_json']

const COMMAND_PARAMS = { command: required(text, "The command line, where `%s` is the minion's id.") }

const credentials = refine(listOf(text), 'a user name and a password', (pair) => (pair.length === 2 ? pair : undefined))

const HTTP_PARAMS = {
  url: required(text, "The address, where `%s` is the minion's id."),
  with_grains: defaulted(flag, false, 'Replace `<name>` in the address with that grain.'),
  header_dict: optional(mapOf(text), 'More request headers.'),
  auth: optional(credentials, 'The same as `username` and `password`.'),
  username: optional(text, 'For basic authentication.'),
  password: optional(text, 'For basic authentication.'),
  namespace: optional(text, 'A key to put the data under.'),
}

export type HttpSourceArgs = Args<typeof HTTP_PARAMS>

export type ExternalSource = {
  readonly name: string
  /** Names the source in errors. It leaves out the arguments, which may hold credentials. */
  readonly label: string
} & (
  | { readonly kind: 'command'; readonly command: string }
  | { readonly kind: 'http'; readonly args: HttpSourceArgs }
  | { readonly kind: 'module'; readonly config: Value }
)

export function readExternalSources(entries: readonly Dict[], excluded: readonly string[]): ExternalSource[] {
  return entries
    .flatMap((entry, index) => {
      if (entry.size === 0) throw new BrineError('invalid', `option 'ext_pillar': entry ${index + 1} is empty`)
      return Array.from(entry, ([name, config]) => ({ name: str(name), config, position: index + 1 }))
    })
    .filter(({ name }) => !excluded.includes(name))
    .map(({ name, config, position }) => readSource(name, `ext_pillar ${position} (${name})`, config))
}

function readSource(name: string, label: string, config: Value): ExternalSource {
  if (name === 'http_json') return { name, label, kind: 'http', args: bindConfig(label, HTTP_PARAMS, config) }
  if (!BUILT_IN_SOURCES.includes(name)) return { name, label, kind: 'module', config }
  return { name, label, kind: 'command', ...bindConfig(label, COMMAND_PARAMS, config) }
}

function bindConfig<P extends Params>(name: string, params: P, config: Value): Args<P> {
  if (config instanceof Dict) return bind({ name, params }, [], config)
  return bind({ name, params }, Array.isArray(config) ? config : [config], new Dict())
}
