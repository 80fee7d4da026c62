import { readParam } from '../data/params/bind.ts'
import type { Args, Params } from '../data/params/params.ts'
import { deepCopy } from '../data/values/convert.ts'
import { Dict } from '../data/values/dict.ts'

/** The declared options, typed and with their defaults, from a configuration that may hold others too. */
export function readOptions<P extends Params>(declared: P, opts: Dict): Args<P> {
  const entries = Object.entries(declared).map(([name, param]) => [
    name,
    readParam(param, opts.get(name), `option '${name}'`),
  ])
  return Object.fromEntries(entries) as Args<P>
}

/** The defaults as a user would write them, which is how `opts` and `config.get` show them. */
export function defaultsOf(declared: Params): Dict {
  return new Dict(
    Object.entries(declared).map(([name, param]) => [
      name,
      param.kind === 'defaulted' ? deepCopy(param.fallback) : null,
    ]),
  )
}
