import { Catalog } from '../../modules/api/catalog.ts'
import type { Declaration, ExecutionFunction } from '../../modules/api/function.ts'
import { builtInFunctions } from '../../modules/catalog.ts'
import { currentUser } from '../../shared/base/current-user.ts'
import { str } from '../../shared/data/values/repr.ts'
import { builtInStates } from '../catalog.ts'
import { hasConditions } from '../compile/keywords.ts'
import type { Chunk } from '../compile/lower.ts'
import { listedCalls } from '../functions/control/module-calls.ts'
import { declares, ownArguments } from './arguments.ts'

/** In these modules, `user` says who runs the program. Elsewhere it is an owner, a role or the thing that is managed. */
const RUNS_AS_USER = /^(gem|git|mount|npm|pip|postgres_\w+|virtualenv)\./

/** The argument by which a state or function is told whom to run as, if it has one. */
export function identityArgument(definition: Declaration): 'runas' | 'user' | undefined {
  if (declares(definition, 'runas')) return 'runas'
  return declares(definition, 'user') && RUNS_AS_USER.test(definition.name) ? 'user' : undefined
}

/** The same functions, except that those that can run as another user run as `user` unless they are told otherwise. */
export function runningAs(user: string, functions: Catalog<ExecutionFunction>): Catalog<ExecutionFunction> {
  function switched(definition: ExecutionFunction): ExecutionFunction {
    const argument = identityArgument(definition)
    if (argument === undefined) return definition
    return {
      ...definition,
      run: (args, context) => definition.run({ ...args, [argument]: args[argument] ?? user }, context),
    }
  }
  return functions.map(switched)
}

export interface IgnoredRunas {
  readonly reason: string
  /** Whether `runas` does nothing else either, so that the state must not run. */
  readonly fatal: boolean
}

/** Says so if the state would act as the minion's own user in spite of its `runas`. */
export async function ignoredRunas(definition: Declaration, chunk: Chunk): Promise<IgnoredRunas | undefined> {
  const { low } = chunk
  const runas = low.get('runas')
  if (!runas || runas === currentUser() || identityArgument(definition) !== undefined) return undefined
  const name = await actingAsMinion(definition, chunk)
  if (name === undefined) return undefined
  if (hasConditions(low) || (low.has('check_cmd') && chunk.module !== 'file'))
    return { reason: `'runas' applies to the conditions of ${name}, not to the state itself.`, fatal: false }
  const advice = declares(definition, 'user') ? "Give 'user' in its place." : 'Remove it, or use cmd.run.'
  return {
    reason: `${name} cannot run as another user, so 'runas' would have no effect. ${advice}`,
    fatal: !(declares(definition, 'user') && str(low.get('user') ?? '') === str(runas)),
  }
}

/** The built-in state, or function of a `module` state, that cannot switch users. A tree's own code calls `cmd` to do so. */
async function actingAsMinion(definition: Declaration, chunk: Chunk): Promise<string | undefined> {
  if (chunk.module === 'test') return undefined
  if (chunk.module !== 'module')
    return (await new Catalog(builtInStates).find(definition.name)) === definition ? definition.name : undefined
  const given = ownArguments(definition, chunk.low)
  given.delete('name')
  const functions = new Catalog(builtInFunctions)
  for (const name of listedCalls(given)?.values() ?? [chunk.name]) {
    const called = await functions.find(name)
    if (called?.effect === 'writes' && identityArgument(called) === undefined) return name
  }
  return undefined
}
