import { setTimeout as delay } from 'node:timers/promises'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { flag, text } from '../../../shared/data/params/types.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import { float, type Value } from '../../../shared/data/values/value.ts'
import { strftime } from '../../../shared/templates/render/filters/strftime.ts'
import { seconds } from '../../api/argument-types.ts'
import { defineFunction } from '../../api/function.ts'
import {
  bootTime,
  type Counters,
  cpuTicks,
  diskCounters,
  host,
  interfaceCounters,
  type Mount,
  memoryBytes,
  mounts,
  spaceAt,
  TICKS_PER_SECOND,
} from '../proc/counters.ts'
import { reading } from '../reading.ts'

const SECTOR_BYTES = 512
const PAGE_BYTES = 4096

const PER_CPU = defaulted(flag, false, 'Gives a list, with one entry for each processor.')
const ALL = defaulted(flag, false, 'Includes file systems with no device behind them, such as /proc.')

function percent(part: number, whole: number): Value {
  return float(whole > 0 ? Math.round((part / whole) * 1000) / 10 : 0)
}

function overCpus(perCpu: boolean, describe: (ticks: Counters, name: string) => Plain): Plain | undefined {
  const [whole, ...each] = Array.from(cpuTicks(), ([name, ticks]) => describe(ticks, name))
  return perCpu ? each : whole
}

export const cpuPercent = defineFunction({
  name: 'ps.cpu_percent',
  summary: 'Measures how busy the processors are.',
  effect: 'reads',
  params: { interval: defaulted(seconds, 0.1, 'How long to measure.'), per_cpu: PER_CPU },
  async run({ interval, per_cpu }) {
    const before = cpuTicks()
    await delay(interval * 1000)
    return overCpus(per_cpu, (ticks, name) => {
      const spent = (...states: string[]): number =>
        states.reduce((sum, state) => sum + (ticks[state] ?? 0) - (before.get(name)?.[state] ?? 0), 0)
      const busy = spent('user', 'nice', 'system', 'irq', 'softirq', 'steal')
      return percent(busy, busy + spent('idle', 'iowait'))
    })
  },
})

export const cpuTimes = defineFunction({
  name: 'ps.cpu_times',
  summary: 'Gives the seconds that the processors have spent in each state.',
  effect: 'reads',
  params: { per_cpu: PER_CPU },
  run: ({ per_cpu }) =>
    overCpus(
      per_cpu,
      (ticks) => new Map(Object.entries(ticks).map(([state, count]) => [state, float(count / TICKS_PER_SECOND)])),
    ),
})

export const numCpus = reading('ps.num_cpus', 'Gives the number of processors.', () => cpuTicks().size - 1)

export const totalPhysicalMemory = reading('ps.total_physical_memory', 'Gives the size of memory, in bytes.', () =>
  memoryBytes()('MemTotal'),
)

export const virtualMemory = reading('ps.virtual_memory', 'Gives the use of memory, in bytes.', () => {
  const bytes = memoryBytes()
  const [total, available] = [bytes('MemTotal'), bytes('MemAvailable')]
  return {
    total,
    available,
    percent: percent(total - available, total),
    used: total - available,
    free: bytes('MemFree'),
    active: bytes('Active'),
    inactive: bytes('Inactive'),
    buffers: bytes('Buffers'),
    cached: bytes('Cached') + bytes('SReclaimable'),
    shared: bytes('Shmem'),
    slab: bytes('Slab'),
  }
})

export const swapMemory = reading('ps.swap_memory', 'Gives the use of swap, in bytes.', () => {
  const bytes = memoryBytes()
  const [total, free] = [bytes('SwapTotal'), bytes('SwapFree')]
  const moved = (counter: string): number =>
    Number(host.rows('/proc/vmstat').find(([name]) => name === counter)?.[1] ?? 0) * PAGE_BYTES
  return {
    total,
    used: total - free,
    free,
    percent: percent(total - free, total),
    sin: moved('pswpin'),
    sout: moved('pswpout'),
  }
})

function partitions(all: boolean): Mount[] {
  const virtual = new Set(
    host.rows('/proc/filesystems').map(([flag, type]) => flag === 'nodev' && type !== 'zfs' && type),
  )
  return mounts().filter(({ fstype }) => all || !virtual.has(fstype))
}

function usageAt(path: string): Record<string, Value> {
  const { total, used, available } = spaceAt(path)
  return { total, used, free: available, percent: percent(used, used + available) }
}

export const diskPartitions = defineFunction({
  name: 'ps.disk_partitions',
  summary: 'Lists the mounted file systems.',
  effect: 'reads',
  params: { all: ALL },
  run: ({ all }) => partitions(all),
})

export const diskUsage = defineFunction({
  name: 'ps.disk_usage',
  summary: 'Gives the use of one file system, in bytes.',
  effect: 'reads',
  params: { path: required(text, 'Any path on it.') },
  run: ({ path }) => usageAt(path),
})

export const diskPartitionUsage = defineFunction({
  name: 'ps.disk_partition_usage',
  summary: 'Lists the mounted file systems with their use, in bytes.',
  effect: 'reads',
  params: { all: ALL },
  run: ({ all }) => partitions(all).map((mount) => ({ ...mount, ...usageAt(mount.mountpoint) })),
})

export const bootedAt = defineFunction({
  name: 'ps.boot_time',
  summary: 'Gives the time of the last boot, in seconds since 1970.',
  effect: 'reads',
  params: { time_format: optional(text, 'Gives it as text, in this `strftime` format.') },
  run: ({ time_format }) => (time_format ? strftime(new Date(bootTime() * 1000), time_format) : bootTime()),
})

/** Adds up one column over the devices that are wanted. */
function summing(devices: Map<string, Counters>, wanted: (name: string) => boolean): (column: string) => number {
  const chosen = [...devices].filter(([name]) => wanted(name))
  return (column) => chosen.reduce((sum, [, counters]) => sum + (counters[column] ?? 0), 0)
}

function requireDevice(devices: Map<string, Counters>, name: string | undefined): Map<string, Counters> {
  if (name === undefined || devices.has(name)) return devices
  throw new BrineError('not_found', `there is no device '${name}'`)
}

export const networkIoCounters = defineFunction({
  name: 'ps.network_io_counters',
  summary: 'Gives network traffic since boot.',
  effect: 'reads',
  params: { interface: optional(text, 'Only this interface.') },
  run({ interface: only }) {
    const sum = summing(requireDevice(interfaceCounters(), only), (name) => name === (only ?? name))
    return {
      bytes_sent: sum('tx_bytes'),
      bytes_recv: sum('rx_bytes'),
      packets_sent: sum('tx_packets'),
      packets_recv: sum('rx_packets'),
      errin: sum('rx_errs'),
      errout: sum('tx_errs'),
      dropin: sum('rx_drop'),
      dropout: sum('tx_drop'),
    }
  },
})

export const diskIoCounters = defineFunction({
  name: 'ps.disk_io_counters',
  summary: 'Gives disk traffic since boot.',
  effect: 'reads',
  params: { device: optional(text, 'Only this disk or partition, such as `sda1`.') },
  run({ device }) {
    const isWholeDisk = (name: string): boolean => host.exists(`/sys/block/${name}`)
    const sum = summing(requireDevice(diskCounters(), device), device ? (name) => name === device : isWholeDisk)
    return {
      read_count: sum('reads_issued'),
      write_count: sum('writes_completed'),
      read_bytes: sum('sectors_read') * SECTOR_BYTES,
      write_bytes: sum('sectors_written') * SECTOR_BYTES,
      read_time: sum('ms_spent_reading'),
      write_time: sum('ms_spent_writing'),
      read_merged_count: sum('reads_merged'),
      write_merged_count: sum('writes_merged'),
      busy_time: sum('ms_spent_in_io'),
    }
  },
})
