import { builtIn } from '../api/catalog.ts'
import type { ExecutionFunction } from '../api/function.ts'

export const gitFunctions = builtIn<ExecutionFunction>({ git: () => import('./git.ts') })
