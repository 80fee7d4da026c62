import { builtIn } from '../api/catalog.ts'
import type { ExecutionFunction } from '../api/function.ts'

export const serviceFunctions = builtIn<ExecutionFunction>({ service: () => import('./service.ts') })
