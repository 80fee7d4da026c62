import { builtIn } from '../../../modules/api/catalog.ts'
import type { StateFunction } from '../../api/state.ts'

export const fileStates = builtIn<StateFunction>({
  archive: () => import('./archives/extracted.ts'),
  file: () => import('./file.ts'),
  ini: () => import('./ini.ts'),
})
