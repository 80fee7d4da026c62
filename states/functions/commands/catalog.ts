import { builtIn } from '../../../modules/api/catalog.ts'
import type { StateFunction } from '../../api/state.ts'

export const commandStates = builtIn<StateFunction>({
  cmd: () => import('./cmd.ts'),
  environ: () => import('./environ.ts'),
  grains: () => import('./grains.ts'),
  http: () => import('./http.ts'),
})
