// A rule on every return. It reads each highstate's report, and answers it with a job for that minion.

import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { MasterClient } from '../../master/control/client/client.ts'
import { newestFirst } from '../../master/control/client/jobs.ts'
import type { Fleet } from '../../scripts/fleet/fleet.ts'
import { until } from '../../scripts/fleet/processes.ts'
import { check } from '../measure/benchmark.ts'
import { quantile, seconds } from '../measure/statistics.ts'
import type { Swarm } from '../simulated/swarm.ts'

const LIMITS = { lagMs: 60_000 }
/** Only ends a wait that would never end. */
const PATIENCE_MS = 600_000

const REACTION = `{% if data.fun == 'state.apply' and data.id.startswith('sim') and data.return | length > 0 %}
follow_up: {local.test.ping: [tgt: {{ data.id }}, tgt_type: list]}
{% endif %}`

export function addReactor(fleet: Fleet): void {
  const file = join(fleet.folder, 'return.sls')
  writeFileSync(file, REACTION)
  fleet.master.configure({ reactor: [{ 'salt/job/*/ret/*': file }] })
}

export async function checkReactions(client: MasterClient, { ids }: Swarm): Promise<void> {
  const hasCaughtUp = async (): Promise<boolean> => ((await client.ask('health', {})).reactor?.lagMs ?? 0) === 0
  await until('the reactor to catch up', hasCaughtUp, PATIENCE_MS)
  const targets: string[] = []
  const lags: number[] = []
  for await (const { cause, target, createdAt } of newestFirst({}, client)) {
    if (cause?.reaction === undefined) continue
    targets.push(target)
    lags.push(createdAt - cause.reaction.event / 1000)
  }
  const isOnce = targets.length === ids.length && new Set(targets).size === ids.length
  check(isOnce, 'each report is reacted to once', `${targets.length} jobs`)
  const [median, longest] = [quantile(lags, 0.5), quantile(lags, 1)]
  check(
    longest < LIMITS.lagMs,
    `each within ${seconds(LIMITS.lagMs)}`,
    `median ${seconds(median)}, longest ${seconds(longest)}`,
  )
}
