import { builtIn } from '../api/catalog.ts'
import type { ExecutionFunction } from '../api/function.ts'

export const accountFunctions = builtIn<ExecutionFunction>({
  group: () => import('./users/group.ts'),
  shadow: () => import('./users/shadow.ts'),
  user: () => import('./users/user.ts'),
})
