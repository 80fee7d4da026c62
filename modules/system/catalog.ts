import { builtIn } from '../api/catalog.ts'
import type { ExecutionFunction } from '../api/function.ts'

export const systemFunctions = builtIn<ExecutionFunction>({
  dig: () => import('./network/dig.ts'),
  disk: () => import('./disk.ts'),
  dnsutil: () => import('./network/dnsutil.ts'),
  network: async () => ({
    ...(await import('./network/arithmetic.ts')),
    ...(await import('./network/interfaces.ts')),
    ...(await import('./network/reachability.ts')),
    ...(await import('./network/sockets.ts')),
  }),
  ps: async () => ({ ...(await import('./ps/processes.ts')), ...(await import('./ps/resources.ts')) }),
  status: () => import('./status.ts'),
  system: () => import('./system.ts'),
})
