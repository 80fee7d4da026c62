import type { Context } from '../../modules/api/context.ts'
import type { Declaration } from '../../modules/api/function.ts'
import { field } from '../../modules/extensions/bridge/fields.ts'
import type { PythonModules } from '../../modules/extensions/bridge/python-modules.ts'
import { dict, readAs, text } from '../../shared/params/types.ts'
import { isTruthy } from '../../shared/values/compare.ts'
import type { Dict } from '../../shared/values/dict.ts'
import type { Outcome } from '../api/plan.ts'
import type { OpaqueState } from '../api/state.ts'

export function pythonStates(python: PythonModules, declarations: readonly Declaration[]): OpaqueState[] {
  const watcher = declarations.find(({ name }) => name.endsWith('.mod_watch'))
  return declarations.map((declaration) => ({
    ...declaration,
    run: (low, context, lowstate) => runState(python, declaration.name, low, context, lowstate),
    react:
      watcher &&
      ((low, context, lowstate) => {
        const watchLow = low.copy().set('sfun', declaration.name.slice(declaration.name.indexOf('.') + 1))
        return runState(python, watcher.name, watchLow.set('fun', 'mod_watch'), context, lowstate)
      }),
  }))
}

async function runState(
  python: PythonModules,
  name: string,
  low: Dict,
  context: Context,
  lowstate: readonly Dict[],
): Promise<Outcome> {
  const state = { low, lowstate }
  const reply = readAs(dict, await python.request('state', { name }, { context, state }), 'a state result')
  context.forgetFacts()
  const result = reply.get('result')
  return {
    result: result === null ? null : isTruthy(result),
    comment: field(reply, 'comment', text),
    changes: field(reply, 'changes', dict),
  }
}
