import { builtIn } from '../../../modules/api/catalog.ts'
import type { StateFunction } from '../../api/state.ts'

export const controlStates = builtIn<StateFunction>({
  module: () => import('./module.ts'),
  test: () => import('./test.ts'),
})
