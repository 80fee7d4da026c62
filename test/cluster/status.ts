import type { Status } from '../../master/cluster/status/show.ts'
import type { Master } from '../../scripts/fleet/fleet.ts'
import { json, until } from '../support/fleet.ts'

/** Members count as silent after three of these. */
export const QUICK_HEARTBEATS = { cluster_heartbeat_interval: 1 }

/** What `cluster.status` says once `holds` is true of it, and its exit status. */
export async function statusOnce(master: Master, what: string, holds: (status: Status) => boolean) {
  let latest: unknown
  const look = async () => {
    const ended = await master.run('cluster.status', '--out=json')
    const status: Status = json(ended)
    latest = status
    return holds(status) && { ...status, exit: ended.status }
  }
  return until(what, look).catch((error: unknown) => {
    throw new Error(`the last status was ${JSON.stringify(latest, null, 1)}`, { cause: error })
  })
}

export const problemsOf = ({ findings }: Status): string => findings.map(({ problem }) => problem).join('\n')
