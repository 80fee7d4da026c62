import { builtIn } from '../../../modules/api/catalog.ts'
import type { StateFunction } from '../../api/state.ts'

export const controlStates = builtIn<StateFunction>({
  event: () => import('./event.ts'),
  module: () => import('./module.ts'),
  schedule: () => import('./schedule.ts'),
  test: () => import('./test.ts'),
})
