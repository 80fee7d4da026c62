import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { Declaration } from '../../api/function.ts'
import type { SyncedModule } from '../sync/synced-modules.ts'
import type { ScriptLoader } from './script-loader.ts'

/**
 * The definitions that a script exports. `method` is what makes one: `run` for a function, `plan` for a state.
 * Nothing type-checks a tree, so the shape is checked here. Other exports are left for the script's siblings.
 */
export function exportedDefinitions<T extends Declaration>(
  loader: ScriptLoader,
  { path, names: [module] }: SyncedModule,
  method: keyof T & string,
): T[] {
  return [...new Set(loader.load(path).values())].filter(looksDeclared).map((definition) => {
    const refuse = (problem: string) => new BrineError('invalid', `_${path}: '${definition.name}' ${problem}`)
    if (!definition.name.startsWith(`${module}.`)) throw refuse(`must be named '${module}.…', after its file`)
    if (typeof definition[method] !== 'function') throw refuse(`has no ${method}()`)
    const params = definition.params ?? {}
    for (const [name, param] of Object.entries(params))
      if (typeof param?.kind !== 'string')
        throw refuse(`must declare '${name}' with required(), optional() or the like`)
    return { summary: '', ...definition, params } as unknown as T
  })
}

function looksDeclared(exported: unknown): exported is { name: string; [member: string]: unknown } {
  if (typeof exported !== 'object' || exported === null) return false
  return (
    'name' in exported && typeof exported.name === 'string' && ['params', 'run', 'plan'].some((key) => key in exported)
  )
}
