import { required } from '../../../shared/data/params/params.ts'
import { defineFunction } from '../../api/function.ts'
import { runChecked } from '../../process/run-tool.ts'
import { timeZones, zoneName } from './backend.ts'

const ZONE = { timezone: required(zoneName, 'The time zone.') }

export const getZone = defineFunction({
  name: 'timezone.get_zone',
  summary: "Give the host's time zone, such as Europe/Paris.",
  effect: 'reads',
  params: {},
  run: (_args, context) => context.use(timeZones).read.current(),
})

export const getZonecode = defineFunction({
  name: 'timezone.get_zonecode',
  summary: 'Give the short name of the time zone, such as CET.',
  effect: 'reads',
  params: {},
  run: async () => (await runChecked(['date', '+%Z'])).trim(),
})

export const getOffset = defineFunction({
  name: 'timezone.get_offset',
  summary: 'Give the offset from UTC, such as +0100.',
  effect: 'reads',
  params: {},
  run: async () => (await runChecked(['date', '+%z'])).trim(),
})

export const getHwclock = defineFunction({
  name: 'timezone.get_hwclock',
  summary: 'Tell whether the hardware clock keeps `UTC` or `localtime`.',
  effect: 'reads',
  params: {},
  run: (_args, context) => (context.use(timeZones).read.clockKeepsUtc() ? 'UTC' : 'localtime'),
})

export const zoneCompare = defineFunction({
  name: 'timezone.zone_compare',
  summary: 'Tell whether the host is in this time zone.',
  effect: 'reads',
  params: ZONE,
  run: ({ timezone }, context) => context.use(timeZones).read.isCurrent(timezone),
})

export const setZone = defineFunction({
  name: 'timezone.set_zone',
  summary: "Set the host's time zone.",
  effect: 'writes',
  params: ZONE,
  async run({ timezone }, context) {
    await context.use(timeZones).write.setZone(timezone)
    return true
  },
})
