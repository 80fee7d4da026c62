import type { Fallback, Provider } from '../../modules/api/catalog.ts'
import { builtInFunctions } from '../../modules/catalog.ts'
import { type ExtensionOptions, Extensions } from '../../modules/extensions/extensions.ts'
import { exportedDefinitions } from '../../modules/extensions/javascript/definitions.ts'
import type { ScriptLoader } from '../../modules/extensions/javascript/script-loader.ts'
import { type SaltAccess, SaltFallback } from '../../modules/extensions/salt-fallback.ts'
import type { SyncedModule } from '../../modules/extensions/sync/synced-modules.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import type { Plan } from '../api/plan.ts'
import type { PlannedState, StateFunction } from '../api/state.ts'
import { stateFunctions } from '../commands/catalog.ts'
import { pythonStates } from './python-states.ts'

const PLAN_KINDS: readonly unknown[] = ['converged', 'refused', 'blocked', 'change']

export type TreeExtensions = Extensions & {
  readonly states: Provider<StateFunction>
  readonly saltStates: Fallback<StateFunction>
}

export function openExtensions(options: ExtensionOptions): TreeExtensions {
  const extensions = new Extensions(options, {
    builtIns: [...builtInFunctions, stateFunctions],
    importPublicApi: () => import('./public-api.ts'),
  })
  const states = extensions.provider<StateFunction>('states', { fromScript: scriptStates, fromPython: pythonStates })
  return Object.assign(extensions, { states, saltStates: saltStates(extensions) })
}

export function saltStates(salt: SaltAccess): Fallback<StateFunction> {
  return new SaltFallback('states', salt, pythonStates)
}

function scriptStates(loader: ScriptLoader, module: SyncedModule): PlannedState[] {
  return exportedDefinitions<PlannedState>(loader, module, 'plan').map((state) => {
    const refuse = (problem: string) => new BrineError('invalid', `_${module.path}: '${state.name}' ${problem}`)

    const guarded =
      (planner: PlannedState['plan']): PlannedState['plan'] =>
      async (args, probe): Promise<Plan> => {
        const plan = await loader.guard(() => planner.call(state, args, probe))
        if (!PLAN_KINDS.includes(plan?.kind)) throw refuse('must return converged(), change(), refused() or blocked()')
        if (plan.kind !== 'change') return plan
        return {
          ...plan,
          async apply(host) {
            const applied = await loader.guard(() => plan.apply(host))
            if (typeof applied?.comment !== 'string') throw refuse('must return { comment } from apply()')
            return applied
          },
        }
      }

    return { ...state, plan: guarded(state.plan), react: state.react && guarded(state.react) }
  })
}
