import { builtIn } from '../../../modules/api/catalog.ts'
import type { StateFunction } from '../../api/state.ts'

export const gitStates = builtIn<StateFunction>({ git: () => import('./git.ts') })
