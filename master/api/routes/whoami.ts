import { BRINE_VERSION } from '../../../shared/base/version.ts'
import { bareCall } from '../../control/access/external-auth.ts'
import { router } from '../http/exchange.ts'
import type { Clients } from '../salt/clients.ts'
import type { Whoami } from '../shapes.ts'
import { jsonOf } from '../views/json.ts'

export function whoamiRoutes({ enabled }: Clients) {
  return router().get('/v1/whoami', (c) => {
    const { name, permissions, proof } = c.var.session
    const mayCall = (fun: string): boolean => enabled.includes('wheel') && permissions.mayCall('wheel', bareCall(fun))
    return c.json<object>({
      user: name,
      expiresAt: 'token' in proof ? proof.token.expiresAt : null,
      version: BRINE_VERSION,
      perms: permissions.written.map(jsonOf),
      may: {
        runJobs: enabled.includes('local_async') && permissions.grants.length > 0,
        listKeys: mayCall('key.list_all'),
        acceptKeys: mayCall('key.accept'),
        rejectKeys: mayCall('key.reject'),
        readHealth: permissions.readsHealth,
      },
    } satisfies Whoami)
  })
}
