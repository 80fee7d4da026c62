import { timeZones, zoneName } from '../../../modules/settings/timezone/backend.ts'
import { defaulted, required } from '../../../shared/data/params/params.ts'
import { flag } from '../../../shared/data/params/types.ts'
import { blocked, converged, planWrite } from '../../api/plan.ts'
import { defineState } from '../../api/state.ts'

export const system = defineState({
  name: 'timezone.system',
  summary: "Keep the host's time zone.",
  params: {
    name: required(zoneName, 'The time zone.'),
    utc: defaulted(flag, true, 'Keeps the hardware clock in UTC. False leaves it as it is.'),
  },
  examples: ['Europe/Paris: timezone.system'],
  plan({ name, utc }, probe) {
    const read = probe.read(timeZones)
    if (!read.exists(name)) return blocked(`Time zone ${name} does not exist`, { timezone: name })
    const setsZone = !read.isCurrent(name)
    const setsClock = utc && !read.clockKeepsUtc()
    if (!setsZone && !setsClock) return converged(`Timezone ${name} already set`)
    const summary = (zone: string, clock: string) => [setsZone && zone, setsClock && clock].filter(Boolean).join(', ')
    return planWrite(
      {
        comment: summary(`Timezone ${name} needs to be set`, 'UTC needs to be set to True'),
        done: summary(`Set timezone ${name}`, 'Set UTC to True'),
        changes: { timezone: setsZone ? name : undefined, utc: setsClock || undefined },
      },
      async (host) => {
        if (setsZone) await host.write(timeZones).setZone(name)
        if (setsClock) await host.write(timeZones).setClockToUtc()
      },
    )
  },
})
