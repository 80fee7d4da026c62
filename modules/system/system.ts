import { hostname } from 'node:os'
import { optional, required } from '../../shared/data/params/params.ts'
import { refine, text } from '../../shared/data/params/types.ts'
import { strftime } from '../../shared/templates/render/filters/strftime.ts'
import { operand } from '../api/argument-types.ts'
import { defineFunction, type ExecutionFunction } from '../api/function.ts'
import type { Argv } from '../process/launch.ts'
import { runChecked } from '../process/run-tool.ts'
import { host } from './proc/counters.ts'
import { reading } from './reading.ts'

const AT_TIME = { at_time: optional(operand, 'Minutes from now, or `hh:mm`. By default, at once.') }

const offsetMinutes = refine(text, 'an offset such as +0530 or "-0800"', (written) => {
  // YAML takes the sign and the leading zeros off an unquoted one.
  const clock = /^[-+]?\d{1,4}$/.test(written) ? Number(written) : undefined
  return clock === undefined ? undefined : Math.trunc(clock / 100) * 60 + (clock % 100)
})

const OFFSET = { utc_offset: optional(offsetMinutes, "The offset from UTC. By default, the host's own.") }

async function run(argv: Argv): Promise<string> {
  return (await runChecked(argv)).trimEnd()
}

export const reboot = defineFunction({
  name: 'system.reboot',
  summary: 'Restarts the host.',
  examples: ['brine web1 system.reboot 1'],
  effect: 'writes',
  params: AT_TIME,
  run: ({ at_time }) => run(['shutdown', '-r', at_time || 'now']),
})

export const shutdown = defineFunction({
  name: 'system.shutdown',
  summary: 'Shuts the host down.',
  effect: 'writes',
  params: AT_TIME,
  run: ({ at_time }) => run(['shutdown', '-h', at_time || 'now']),
})

export const halt = defineFunction({
  name: 'system.halt',
  summary: 'Halts the host.',
  effect: 'writes',
  params: {},
  run: () => run(['halt']),
})

export const poweroff = defineFunction({
  name: 'system.poweroff',
  summary: 'Turns the host off.',
  effect: 'writes',
  params: {},
  run: () => run(['poweroff']),
})

export const init = defineFunction({
  name: 'system.init',
  summary: 'Changes the run level.',
  effect: 'writes',
  params: { runlevel: required(operand, 'The run level.') },
  run: ({ runlevel }) => run(['init', runlevel]),
})

function clock(name: string, summary: string, format: string): ExecutionFunction<typeof OFFSET> {
  return {
    name: `system.${name}`,
    summary,
    effect: 'reads',
    params: OFFSET,
    run({ utc_offset }) {
      const now = new Date()
      const shift = utc_offset === undefined ? 0 : utc_offset + now.getTimezoneOffset()
      return strftime(new Date(now.getTime() + shift * 60_000), format)
    },
  }
}

export const getSystemTime = clock('get_system_time', 'Gives the time, as `09:54:26 AM`.', '%I:%M:%S %p')
export const getSystemDate = clock('get_system_date', 'Gives the date, as `Fri 12/25/2026`.', '%a %m/%d/%Y')
export const getSystemDateTime = clock(
  'get_system_date_time',
  'Gives both, as `2026-12-25 09:54:26`.',
  '%Y-%m-%d %H:%M:%S',
)

export const getComputerName = reading('system.get_computer_name', 'Gives the host name.', hostname)

export const getComputerDesc = reading('system.get_computer_desc', 'Gives the pretty host name, or False.', () => {
  return (
    /^PRETTY_HOSTNAME=(["']?)(.*)\1$/m.exec(host.text('/etc/machine-info') ?? '')?.[2]?.replace(/\\(.)/g, '$1') ?? false
  )
})
