import { builtIn } from '../../modules/api/catalog.ts'
import type { ExecutionFunction } from '../../modules/api/function.ts'

export const stateFunctions = builtIn<ExecutionFunction>({ state: () => import('./state.ts') })
