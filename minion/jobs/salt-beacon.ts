import { statSync } from 'node:fs'
import { join } from 'node:path'
import type { Context } from '../../modules/api/context.ts'
import { SaltHost } from '../../modules/extensions/salt-host.ts'
import { pause } from '../../shared/base/async/wait.ts'
import { dict, listOf, readAs } from '../../shared/data/params/types.ts'
import { decodeValue, encodeValue } from '../../shared/data/values/codec.ts'
import { str } from '../../shared/data/values/repr.ts'
import { tellDaemon } from './borrowed-link.ts'
import type { SaltBeaconOrder } from './job-messages.ts'

/** Polls one of Salt's beacons, or one of the tree's, until the daemon lets go or a sync changes the tree's beacons. */
export async function pollSaltBeacon(order: SaltBeaconOrder, context: Context, folder: string): Promise<void> {
  const { name, module, intervalMs } = order
  const host = SaltHost.for(context.opts, `the beacon '${module}'`, folder)
  const lastSync = () => statSync(join(folder, 'beacons'), { throwIfNoEntry: false })?.mtimeMs
  const loaded = lastSync()
  const released = new AbortController()
  process.once('disconnect', () => {
    released.abort()
    void host.kill()
  })
  // A beacon keeps what it last saw in `__context__`.
  const details = { module, name, config: decodeValue(order.config), isolated: false }
  try {
    for (; process.connected && lastSync() === loaded; await pause(intervalMs, released.signal)) {
      for (const data of readAs(listOf(dict), await host.request(context, 'poll_beacon', details), 'its events')) {
        const suffix = str(data.get('tag') ?? '')
        data.delete('tag')
        await tellDaemon({ kind: 'beaconEvent', suffix, data: encodeValue(data) })
      }
    }
  } catch (error) {
    if (process.connected) throw error
  } finally {
    await host.kill()
  }
}
