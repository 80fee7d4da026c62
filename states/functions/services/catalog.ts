import { builtIn } from '../../../modules/api/catalog.ts'
import type { StateFunction } from '../../api/state.ts'

export const serviceStates = builtIn<StateFunction>({ service: () => import('./service.ts') })
