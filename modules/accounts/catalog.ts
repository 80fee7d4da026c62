import { builtIn } from '../api/catalog.ts'
import type { ExecutionFunction } from '../api/function.ts'

export const accountFunctions = builtIn<ExecutionFunction>({
  cron: () => import('./cron/cron.ts'),
  group: () => import('./users/group.ts'),
  shadow: () => import('./users/shadow.ts'),
  ssh: () => import('./ssh/ssh.ts'),
  user: () => import('./users/user.ts'),
})
