import { builtIn } from '../api/catalog.ts'
import type { ExecutionFunction } from '../api/function.ts'

export const coreFunctions = builtIn<ExecutionFunction>({
  config: () => import('./data/config.ts'),
  cp: () => import('./tree/cp.ts'),
  defaults: () => import('./data/defaults.ts'),
  environ: () => import('./host/environ.ts'),
  grains: () => import('./data/grains.ts'),
  hashutil: () => import('./crypto/hashutil.ts'),
  http: () => import('./http/http.ts'),
  jinja: () => import('./tree/jinja.ts'),
  log: () => import('./meta/log.ts'),
  match: () => import('./data/match.ts'),
  pillar: () => import('./data/pillar.ts'),
  random: () => import('./crypto/random.ts'),
  slsutil: () => import('./tree/slsutil.ts'),
  sys: () => import('./meta/sys.ts'),
  test: () => import('./meta/test.ts'),
})
