import { builtIn } from '../../../modules/api/catalog.ts'
import type { StateFunction } from '../../api/state.ts'

export const packageStates = builtIn<StateFunction>({
  alternatives: () => import('./alternatives.ts'),
  debconf: () => import('./debconf.ts'),
  gem: () => import('./languages/gem.ts'),
  npm: () => import('./languages/npm.ts'),
  pip: () => import('./languages/pip.ts'),
  pkg: () => import('./pkg.ts'),
  pkgrepo: () => import('./pkgrepo.ts'),
  virtualenv: () => import('./languages/virtualenv.ts'),
})
