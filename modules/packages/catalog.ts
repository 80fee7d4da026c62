import { builtIn } from '../api/catalog.ts'
import type { ExecutionFunction } from '../api/function.ts'

export const packageFunctions = builtIn<ExecutionFunction>({
  alternatives: () => import('./alternatives/alternatives.ts'),
  debconf: () => import('./debconf/debconf.ts'),
  gem: () => import('./gem/gem.ts'),
  npm: () => import('./npm/npm.ts'),
  pip: () => import('./python/pip.ts'),
  pkg: () => import('./pkg.ts'),
  virtualenv: () => import('./python/virtualenv.ts'),
})
