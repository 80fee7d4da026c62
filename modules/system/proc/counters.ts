import { statfsSync } from 'node:fs'
import { SystemFiles } from '../../grains/system-files.ts'
import { unescapeField } from '../../settings/mounts/fstab.ts'

export const host = new SystemFiles()

/** USER_HZ, which Linux fixes at 100 for programs whatever the kernel's own rate. */
export const TICKS_PER_SECOND = 100

const CPU_COLUMNS = 'user nice system idle iowait irq softirq steal guest guest_nice'

const DEVICE_COLUMNS = `rx_bytes rx_packets rx_errs rx_drop rx_fifo rx_frame rx_compressed rx_multicast
  tx_bytes tx_packets tx_errs tx_drop tx_fifo tx_colls tx_carrier tx_compressed`

const DISK_COLUMNS = `reads_issued reads_merged sectors_read ms_spent_reading writes_completed writes_merged
  sectors_written ms_spent_writing io_in_progress ms_spent_in_io weighted_ms_spent_in_io`

export type Counters = Readonly<Record<string, number>>

export function named(columns: string, figures: readonly string[]): Counters {
  return Object.fromEntries(columns.split(/\s+/).map((column, index) => [column, Number(figures[index] ?? 0)]))
}

/** Clock ticks by state, under `cpu` for the whole machine and `cpu0` and so on for each processor. */
export function cpuTicks(): Map<string, Counters> {
  const rows = host.rows('/proc/stat').filter(([name]) => name?.startsWith('cpu'))
  return new Map(rows.map(([name = '', ...figures]) => [name, named(CPU_COLUMNS, figures)]))
}

export function bootTime(): number {
  return Number(host.rows('/proc/stat').find(([name]) => name === 'btime')?.[1])
}

export function interfaceCounters(): Map<string, Counters> {
  return new Map(
    host.fields('/proc/net/dev').map(([name, figures]) => [name, named(DEVICE_COLUMNS, figures.split(/\s+/))]),
  )
}

export function diskCounters(): Map<string, Counters> {
  return new Map(
    host
      .rows('/proc/diskstats')
      .map(([major = '', minor = '', name = '', ...figures]) => [
        name,
        named(`major minor ${DISK_COLUMNS}`, [major, minor, ...figures]),
      ]),
  )
}

/** Bytes by the field's name in /proc/meminfo. */
export function memoryBytes(): (field: string) => number {
  const fields = new Map(host.fields('/proc/meminfo'))
  return (field) => Number.parseInt(fields.get(field) ?? '0', 10) * 1024
}

export type Mount = {
  readonly device: string
  readonly mountpoint: string
  readonly fstype: string
  readonly opts: string
}

export function mounts(): Mount[] {
  return host.lines('/proc/self/mounts').map((line) => {
    const [device = '', mountpoint = '', fstype = '', opts = ''] = line.split(' ').map(unescapeField)
    return { device, mountpoint, fstype, opts }
  })
}

/** In bytes. What is `available` leaves out the blocks that are kept for root. */
export function spaceAt(path: string): { total: number; used: number; available: number } {
  const { bsize, blocks, bfree, bavail } = statfsSync(path)
  return { total: blocks * bsize, used: (blocks - bfree) * bsize, available: bavail * bsize }
}
