import { builtIn } from '../../../modules/api/catalog.ts'
import type { StateFunction } from '../../api/state.ts'

export const accountStates = builtIn<StateFunction>({
  group: () => import('./users/group.ts'),
  user: () => import('./users/user.ts'),
})
