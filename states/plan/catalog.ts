import { builtIn } from '../../modules/api/catalog.ts'
import type { ExecutionFunction } from '../../modules/api/function.ts'

/** Apart from the `state` module, because it loads custom code of its own, which may call that module. */
export const planFunctions = builtIn<ExecutionFunction>({ plan: () => import('./compare.ts') })
