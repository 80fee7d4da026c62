import { loadavg as loadAverages, uptime as secondsUp } from 'node:os'
import { unlessSystemError } from '../../shared/base/errors/brine-error.ts'
import { defaulted, required, rest } from '../../shared/data/params/params.ts'
import { text } from '../../shared/data/params/types.ts'
import { fnmatch } from '../../shared/data/python/glob.ts'
import { compileRegex } from '../../shared/data/python/regex.ts'
import type { Plain } from '../../shared/data/values/convert.ts'
import { str } from '../../shared/data/values/repr.ts'
import { float } from '../../shared/data/values/value.ts'
import { strftime } from '../../shared/templates/render/filters/strftime.ts'
import { defineFunction } from '../api/function.ts'
import { runChecked } from '../process/run-tool.ts'
import { which } from '../process/which.ts'
import { bootTime, cpuTicks, diskCounters, host, interfaceCounters, mounts, named, spaceAt } from './proc/counters.ts'
import { commandOf, readProcesses } from './proc/processes.ts'
import { reading } from './reading.ts'

export const uptime = reading('status.uptime', 'Tells how long the host has been up.', async () => {
  const seconds = Math.floor(secondsUp())
  const minutes = Math.floor(seconds / 60)
  const booted = bootTime()
  return {
    seconds,
    since_iso: new Date(booted * 1000).toISOString().slice(0, 19),
    since_t: booted,
    days: Math.floor(minutes / 1440),
    time: `${Math.floor(minutes / 60) % 24}:${minutes % 60}`,
    users: which('who') && (await runChecked(['who'])).split('\n').filter(Boolean).length,
  }
})

export const loadavg = reading('status.loadavg', 'Gives the load averages.', () => {
  const [one, five, fifteen] = loadAverages().map(float)
  return { '1-min': one, '5-min': five, '15-min': fifteen }
})

export const meminfo = reading('status.meminfo', 'Gives /proc/meminfo.', () => {
  const entry = ([value, unit]: string[]): Plain => ({ value, unit })
  return new Map(host.fields('/proc/meminfo').map(([name, amount]) => [name, entry(amount.split(' '))]))
})

export const cpuinfo = reading('status.cpuinfo', 'Gives /proc/cpuinfo for the last processor.', () => {
  return new Map(
    host.fields('/proc/cpuinfo').map(([name, value]) => [name, name === 'flags' ? value.split(' ') : value]),
  )
})

export const cpustats = reading('status.cpustats', 'Gives /proc/stat.', () => {
  const entry = (name: string, figures: string[]): Plain => {
    const [total = 0, ...each] = figures.map(Number)
    if (name === 'cpu') return named('user nice system idle iowait irq softirq steal', figures)
    if (name === 'intr') return { total, irqs: each }
    return name === 'softirq' ? { total, softirqs: each } : total
  }
  return new Map(host.rows('/proc/stat').map(([name = '', ...figures]) => [name, entry(name, figures)]))
})

export const vmstats = reading('status.vmstats', 'Gives /proc/vmstat.', () => {
  return new Map(host.rows('/proc/vmstat').map(([name = '', count = '0']) => [name, BigInt(count)]))
})

export const diskstats = reading('status.diskstats', 'Gives /proc/diskstats.', () => {
  return new Map(Array.from(diskCounters(), ([device, counters]) => [device, { device, ...counters }]))
})

export const netdev = reading('status.netdev', 'Gives /proc/net/dev.', () => {
  return new Map(Array.from(interfaceCounters(), ([iface, counters]) => [iface, { iface, ...counters }]))
})

export const netstats = reading('status.netstats', 'Gives /proc/net/netstat.', () => {
  // Each group is a line of names, then a line of figures.
  const lines = host.fields('/proc/net/netstat')
  const figures = new Map(lines)
  const headings = lines.filter((_line, index) => index % 2 === 0)
  return new Map(headings.map(([group, names]) => [group, named(names, figures.get(group)?.split(' ') ?? [])]))
})

export const nproc = reading('status.nproc', 'Gives the number of processors.', () => cpuTicks().size - 1)

export const version = reading('status.version', 'Gives /proc/version.', () => host.text('/proc/version') ?? '')

export const procs = reading('status.procs', 'Gives the user and command of every process, by id.', () => {
  return new Map(readProcesses().map((each) => [String(each.pid), { user: each.username, cmd: commandOf(each) }]))
})

export const pid = defineFunction({
  name: 'status.pid',
  summary: 'Gives the ids of the processes whose command line matches, one on each line.',
  effect: 'reads',
  params: { sig: required(text, 'A regular expression.') },
  run({ sig }) {
    const regex = compileRegex(sig)
    const found = readProcesses().filter((each) => each.pid !== process.pid && regex.test(commandOf(each)))
    return found.map((each) => each.pid).join('\n')
  },
})

export const diskusage = defineFunction({
  name: 'status.diskusage',
  summary: 'Gives the total and available bytes of file systems.',
  examples: ["brine '*' status.diskusage / 'ext?'"],
  effect: 'reads',
  params: { args: rest('Paths, or globs for the type of file system. With none, all.') },
  run({ args }) {
    const wanted = args.length > 0 ? args.map(str) : ['*']
    const usage = (path: string): [string, Plain] => {
      const { available, total } = spaceAt(path)
      return [path, { available, total }]
    }
    const byType = mounts().filter(({ fstype }) => wanted.some((pattern) => fnmatch(fstype, pattern)))
    return new Map([
      ...wanted.filter((each) => each.startsWith('/')).map(usage),
      ...byType.flatMap(({ mountpoint }) => unlessSystemError(() => [usage(mountpoint)]) ?? []),
    ])
  },
})

export const time = defineFunction({
  name: 'status.time',
  summary: 'Gives the local time.',
  effect: 'reads',
  params: { format: defaulted(text, '%A, %d. %B %Y %I:%M%p', 'A `strftime` format.') },
  run: ({ format }) => strftime(new Date(), format),
})

export const allStatus = defineFunction({
  name: 'status.all_status',
  summary: 'Gives most of the other `status` results at once.',
  effect: 'reads',
  params: {},
  async run(_args, context) {
    const all = new Map<string, Plain>()
    for (const { name } of [
      cpuinfo,
      cpustats,
      diskstats,
      diskusage,
      loadavg,
      meminfo,
      netdev,
      netstats,
      uptime,
      vmstats,
    ])
      all.set(name.replace('status.', ''), await context.call(name))
    return all
  },
})
