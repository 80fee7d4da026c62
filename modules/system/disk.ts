import { realpathSync } from 'node:fs'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { optional, required } from '../../shared/data/params/params.ts'
import { refine, text } from '../../shared/data/params/types.ts'
import { operand } from '../api/argument-types.ts'
import { defineFunction } from '../api/function.ts'
import { runChecked, runTool } from '../process/run-tool.ts'
import { mounts } from './proc/counters.ts'

const BLKID_FOUND_NOTHING = 2

const DF_FLAGS = optional(
  refine(text, 'some of the letters a, h, H, k and l', (letters) => /^-?([ahHkl]+)$/.exec(letters)?.[1]),
  'Flags for `df`.',
)

/** Both the device and the mount point may hold spaces. */
const DF_ROW = /^(.+?)\s+([\d.]+\w?|-)\s+([\d.]+\w?|-)\s+(-?[\d.]+\w?|-)\s+(\d+%|-)\s+(\/.*)$/gm

/** `df` fails if any one mount cannot be read, and still lists the others. */
async function df(flags: string): Promise<Map<string, string[]>> {
  const { stdout, stderr } = await runTool(['df', `-P${flags}`])
  if (stdout === '') throw new BrineError('failed', stderr.trim())
  return new Map(Array.from(stdout.matchAll(DF_ROW), (row) => [row[6] ?? '', row.slice(1, 6)]))
}

export const usage = defineFunction({
  name: 'disk.usage',
  summary: 'Gives the use of each mounted file system, as `df` prints it.',
  effect: 'reads',
  params: { args: DF_FLAGS },
  async run({ args = '' }) {
    const describe = ([filesystem, blocks, used, available, capacity]: string[]) => ({
      filesystem,
      '1K-blocks': blocks,
      used,
      available,
      capacity,
    })
    return new Map(Array.from(await df(`k${args}`), ([mount, row]) => [mount, describe(row)]))
  },
})

export const inodeusage = defineFunction({
  name: 'disk.inodeusage',
  summary: 'Gives the use of inodes on each mounted file system.',
  effect: 'reads',
  params: { args: DF_FLAGS },
  async run({ args = '' }) {
    const describe = ([filesystem, inodes, used, free, use]: string[]) => ({ inodes, used, free, use, filesystem })
    return new Map(Array.from(await df(`i${args}`), ([mount, row]) => [mount, describe(row)]))
  },
})

export const percent = defineFunction({
  name: 'disk.percent',
  summary: 'Tells how full each file system is, as text such as `15%`.',
  effect: 'reads',
  params: { args: optional(text, 'Only this mount point.') },
  async run({ args: only }) {
    const all = new Map(Array.from(await df('k'), ([mount, row]) => [mount, row[4] ?? '']))
    if (only === undefined) return all
    if (all.has(only)) return all.get(only)
    throw new BrineError('not_found', `nothing is mounted at ${only}`)
  },
})

export const blkid = defineFunction({
  name: 'disk.blkid',
  summary: 'Gives the type, label and UUID of block devices.',
  effect: 'reads',
  params: {
    device: optional(operand, 'Only this device.'),
    token: optional(text, 'Only devices with this tag, such as `TYPE=ext4`.'),
  },
  async run({ device, token }) {
    const { status, stdout, stderr } = await runTool([
      'blkid',
      ...(token ? ['-t', token] : []),
      ...(device ? [device] : []),
    ])
    if (status !== 0 && status !== BLKID_FOUND_NOTHING) throw new BrineError('failed', `blkid: ${stderr.trim()}`)
    const tagsOf = (line: string): Map<string, string> =>
      new Map(
        Array.from(line.matchAll(/(\w+)="((?:\\.|[^"\\])*)"/g), ([, tag = '', value = '']) => [
          tag,
          value.replace(/\\(.)/g, '$1'),
        ]),
      )
    return new Map(Array.from(stdout.matchAll(/^(.+?): (.*)$/gm), ([, name = '', tags = '']) => [name, tagsOf(tags)]))
  },
})

export const fstype = defineFunction({
  name: 'disk.fstype',
  summary: 'Gives the type of the file system on a device, or empty text.',
  effect: 'reads',
  params: { device: required(operand, 'The device.') },
  async run({ device }) {
    const names = [device, realpathSync(device)]
    const mounted = mounts().find((mount) => names.includes(mount.device))
    return mounted?.fstype ?? (await runChecked(['lsblk', '-dno', 'FSTYPE', device])).trim()
  },
})
