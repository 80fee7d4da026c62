import { builtIn } from '../api/catalog.ts'
import type { ExecutionFunction } from '../api/function.ts'

export const coreFunctions = builtIn<ExecutionFunction>({
  config: () => import('./data/config.ts'),
  defaults: () => import('./data/defaults.ts'),
  grains: () => import('./data/grains.ts'),
  log: () => import('./meta/log.ts'),
  match: () => import('./data/match.ts'),
  pillar: () => import('./data/pillar.ts'),
  test: () => import('./meta/test.ts'),
})
