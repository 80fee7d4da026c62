import { builtIn } from '../api/catalog.ts'
import type { ExecutionFunction } from '../api/function.ts'

export const minionFunctions = builtIn<ExecutionFunction>({
  key: () => import('./key.ts'),
  saltutil: () => import('./saltutil.ts'),
})
