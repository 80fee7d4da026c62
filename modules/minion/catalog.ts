import { builtIn } from '../api/catalog.ts'
import type { ExecutionFunction } from '../api/function.ts'

export const minionFunctions = builtIn<ExecutionFunction>({
  saltutil: () => import('./saltutil.ts'),
})
