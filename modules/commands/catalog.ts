import { builtIn } from '../api/catalog.ts'
import type { ExecutionFunction } from '../api/function.ts'

export const commandFunctions = builtIn<ExecutionFunction>({
  cmd: () => import('./cmd.ts'),
})
