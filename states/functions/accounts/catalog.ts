import { builtIn } from '../../../modules/api/catalog.ts'
import type { StateFunction } from '../../api/state.ts'

export const accountStates = builtIn<StateFunction>({
  cron: () => import('./cron.ts'),
  group: () => import('./users/group.ts'),
  ssh_auth: () => import('./ssh/auth.ts'),
  ssh_known_hosts: () => import('./ssh/known-hosts.ts'),
  user: () => import('./users/user.ts'),
})
