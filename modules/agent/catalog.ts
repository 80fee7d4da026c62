import { builtIn } from '../api/catalog.ts'
import type { ExecutionFunction } from '../api/function.ts'

export const agentFunctions = builtIn<ExecutionFunction>({
  event: () => import('./event.ts'),
  key: () => import('./key.ts'),
  mine: () => import('./mine.ts'),
  saltutil: () => import('./saltutil.ts'),
  schedule: () => import('./schedule.ts'),
})
