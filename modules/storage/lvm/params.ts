import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { type Args, defaulted, keywords, optional } from '../../../shared/data/params/params.ts'
import { flag, listOf, readAs, refine, text } from '../../../shared/data/params/types.ts'
import { isTruthy } from '../../../shared/data/values/compare.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { absolutePath, commaSeparated, orNothing, word } from '../../api/argument-types.ts'

export const devices = refine(commaSeparated, 'absolute paths, as a list or with commas', (all) =>
  listOf(absolutePath).read(all),
)

export const SIZE = {
  size: optional(orNothing(word, ''), 'Such as `10G`. A bare number is megabytes.'),
  extents: optional(orNothing(word, ''), 'A number of extents, or a share such as `100%FREE`.'),
}

export const LOGICAL_VOLUME = {
  ...SIZE,
  snapshot: optional(
    word,
    'Make a snapshot. The state calls it this, and takes it of `name`; the function takes it of this.',
  ),
  pv: defaulted(text, '', 'The physical volumes to put it on.'),
  thinvolume: defaulted(flag, false, 'Make a thin volume, in the pool that `vgname` names as `group/pool`.'),
  thinpool: defaulted(flag, false, 'Make a thin pool.'),
  force: defaulted(flag, false, 'Allow shrinking, and wipe any signature that a new volume turns out to hold.'),
}

export type Size = Args<typeof SIZE>

const OPTIONS = {
  pvcreate:
    'metadatasize dataalignment dataalignmentoffset pvmetadatacopies metadatacopies metadataignore restorefile norestorefile labelsector setphysicalvolumesize',
  vgcreate:
    'addtag alloc autobackup clustered maxlogicalvolumes maxphysicalvolumes metadatatype vgmetadatacopies metadatacopies physicalextentsize zero',
  lvcreate:
    'activate chunksize contiguous discards stripes stripesize minor persistent mirrors nosync noudevsync monitor ignoremonitoring permission poolmetadatasize readahead regionsize type virtualsize zero thin',
}
const SWITCHES = ['norestorefile', 'nosync', 'noudevsync', 'ignoremonitoring', 'thin']

export function moreOptions(program: keyof typeof OPTIONS) {
  return { options: keywords(`Options of \`${program}\`: ${OPTIONS[program].replaceAll(' ', ', ')}.`) }
}

export function flagsFor(program: keyof typeof OPTIONS, options: Dict): string[] {
  return [...options].flatMap(([key, value]) => {
    const name = str(key)
    if (!OPTIONS[program].split(' ').includes(name))
      throw new BrineError('invalid', `'${name}' is not one of the options that can be passed to ${program}`)
    if (SWITCHES.includes(name) || value === null) return isTruthy(value) ? `--${name}` : []
    // YAML reads `zero: no` as False.
    return `--${name}=${typeof value === 'boolean' ? (value ? 'y' : 'n') : readAs(text, value, `argument '${name}'`)}`
  })
}

export function sizeFlag({ size, extents }: Size, sizeOption = 'size'): string {
  if (!size === !extents) throw new BrineError('invalid', 'Exactly one of extents or size must be specified.')
  return size ? `--${sizeOption}=${plainSize(size)}` : `--extents=${extents}`
}

/** LVM takes every unit for a power of two, whatever its case. */
export function bytesOf(size: string): number {
  const [, number, unit = 'm'] = /^(\d+(?:\.\d+)?)(?:([bskmgtpe])(?:i?b)?)?$/.exec(size.toLowerCase()) ?? []
  if (number === undefined) throw new BrineError('invalid', `Size ${size} is invalid.`)
  return Number(number) * (unit === 's' ? 512 : 1024 ** 'bkmgtpe'.indexOf(unit))
}

/** Without the `B` or `iB` that LVM would refuse. */
function plainSize(size: string): string {
  return size.replace(/(?<=[kmgtpe])i?b$/i, '')
}
