import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { type Args, defaulted, optional } from '../../../shared/data/params/params.ts'
import { flag, integer, refine, text } from '../../../shared/data/params/types.ts'
import { defineBackend } from '../../api/backend.ts'
import { runChecked, runTool } from '../../process/run-tool.ts'

export const TUNING = {
  'read-ahead': optional(integer, 'In sectors of 512 bytes.'),
  'filesystem-read-ahead': optional(integer, 'In sectors of 512 bytes.'),
  'read-only': optional(flag, 'Whether it refuses writes.'),
  'read-write': optional(flag, 'The opposite.'),
}

export type Tuning = Partial<Args<typeof TUNING>>

const fileSystem = refine(text, 'the name of a file system', (name) => (/^\w[\w.]*$/.test(name) ? name : undefined))

export const FORMATTING = {
  fs_type: defaulted(fileSystem, 'ext4', 'The file system.'),
  inode_size: optional(integer, 'For XFS, the size of an inode. For ext, as in Salt, the bytes for each inode.'),
  lazy_itable_init: optional(flag, 'For ext, whether the inode table is filled only after mounting.'),
  fat: optional(integer, 'For FAT: 12, 16 or 32.'),
  force: defaulted(
    flag,
    false,
    'Go on even if the device holds another file system or a partition table, which is lost.',
  ),
}

const QUERIES =
  'getro getsz getss getpbsz getiomin getioopt getalignoff getmaxsect getsize getsize64 getra getfra'.split(' ')
const BLKID_FOUND_NOTHING = 2

/** What a device holds, read from the device itself: a file system, a partition table, or '' for nothing known. */
async function contents(device: string): Promise<string> {
  const { status, stdout, stderr } = await runTool(['blkid', '--probe', '--output=export', '--', device])
  // A device that cannot be opened has the same status as an empty one, but is not passed over in silence.
  if (status !== 0 && (status !== BLKID_FOUND_NOTHING || stderr !== ''))
    throw new BrineError('failed', `cannot tell what ${device} holds: ${stderr.trim()}`)
  const table = /^PTTYPE=(.*)$/m.exec(stdout)?.[1]
  return /^TYPE=(.*)$/m.exec(stdout)?.[1] ?? (table ? `a ${table} partition table` : '')
}

export function wouldOverwrite(device: string, held: string): string {
  return `${device} holds ${held}, which would be lost. To overwrite it, set force: True`
}

function formatFlags({ fs_type, inode_size, lazy_itable_init, fat, force }: Args<typeof FORMATTING>): string[] {
  const given = (value: unknown, ...flags: string[]) => (value === undefined ? [] : flags)
  if (fs_type.startsWith('ext'))
    return [
      ...given(inode_size, '-i', `${inode_size}`),
      ...given(lazy_itable_init, '-E', `lazy_itable_init=${Number(lazy_itable_init)}`),
      ...(force ? ['-F'] : []),
    ]
  if (fs_type.endsWith('fat')) return given(fat, '-F', `${fat}`)
  const forcing = force && ['xfs', 'btrfs'].includes(fs_type) ? ['-f'] : []
  return [...(fs_type === 'xfs' ? given(inode_size, '-i', `size=${inode_size}`) : []), ...forcing]
}

export const blockDevices = defineBackend(() => ({
  read: {
    contents,
    async settings(device: string): Promise<Map<string, string>> {
      const lines = (await runChecked(['blockdev', ...QUERIES.map((query) => `--${query}`), device])).split('\n')
      return new Map(QUERIES.map((query, index) => [query, lines[index] ?? '']))
    },
  },
  write: {
    async tune(device: string, tuning: Tuning): Promise<void> {
      const { 'read-ahead': ahead, 'filesystem-read-ahead': fileAhead, 'read-write': writable } = tuning
      const readOnly = tuning['read-only'] ?? (writable === undefined ? undefined : !writable)
      const flags = [
        ...(ahead === undefined ? [] : ['--setra', `${ahead}`]),
        ...(fileAhead === undefined ? [] : ['--setfra', `${fileAhead}`]),
        ...(readOnly === undefined ? [] : [readOnly ? '--setro' : '--setrw']),
      ]
      if (flags.length > 0) await runChecked(['blockdev', ...flags, device])
    },
    /** With no terminal to ask on, mke2fs would overwrite anything. */
    async format(device: string, options: Args<typeof FORMATTING>): Promise<void> {
      const held = options.force ? '' : await contents(device)
      if (held !== '') throw new BrineError('denied', wouldOverwrite(device, held))
      await runChecked([`mkfs.${options.fs_type}`, ...formatFlags(options), device])
    },
    wipe: (device: string) => runChecked(['wipefs', '--all', '--', device]),
  },
}))
