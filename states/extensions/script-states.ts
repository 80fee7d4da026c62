import { exportedDefinitions } from '../../modules/extensions/javascript/definitions.ts'
import type { ScriptLoader } from '../../modules/extensions/javascript/script-loader.ts'
import type { SyncedModule } from '../../modules/extensions/sync/synced-modules.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import type { Plan } from '../api/plan.ts'
import type { PlannedState } from '../api/state.ts'

const PLAN_KINDS: readonly unknown[] = ['converged', 'refused', 'blocked', 'change']

export function scriptStates(loader: ScriptLoader, module: SyncedModule): PlannedState[] {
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
