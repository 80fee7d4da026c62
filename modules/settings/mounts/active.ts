import { bareLines } from '../../../shared/base/text/lines.ts'
import { unescapeField } from './fstab.ts'

export type ActiveMount = {
  device: string
  fstype: string
  opts: string[]
  superopts: string[]
  major: string
  minor: string
  root: string
}

/** By mount point. Where several are stacked, the one on top. */
export function parseMountInfo(text: string): Map<string, ActiveMount> {
  const mounts = new Map<string, ActiveMount>()
  for (const line of bareLines(text)) {
    const fields = line.split(' ').map(unescapeField)
    const [, , id = '', root = '', point = '', opts = ''] = fields
    const [fstype = '', device = '', superopts = ''] = fields.slice(fields.indexOf('-', 6) + 1)
    const [major = '', minor = ''] = id.split(':')
    mounts.set(point, { device, fstype, opts: opts.split(','), superopts: superopts.split(','), major, minor, root })
  }
  return mounts
}

/** Options that mount, its helpers or systemd act on, and that the kernel's table never shows. */
const UNSEEN = new Set(
  `defaults auto noauto nofail nobootwait _netdev comment user users nouser owner group loop offset sizelimit bind rbind
  shared rshared slave rslave private rprivate bg fg intr nointr soft retry actimeo port nfsvers credentials password pass guest
  secret secretfile reconnect delay_connect nonempty transform_symlinks direct-io-mode backup-volfile-servers`.split(
    /\s+/,
  ),
)

/** Options that show only in that their opposite is absent. */
const OPPOSITES = new Map(
  Object.entries({
    exec: 'noexec',
    suid: 'nosuid',
    dev: 'nodev',
    atime: 'noatime',
    diratime: 'nodiratime',
    async: 'sync',
    strictatime: 'relatime',
  }),
)

const TMPFS_DEFAULTS = ['mode=1777', 'uid=0', 'gid=0']
const UNITS = 'kmgt'

interface OptionRules {
  /** Whole options, or the names of options with any value. */
  readonly ignored: readonly string[]
  /** How the kernel spells an option. */
  readonly translations: ReadonlyMap<string, string>
}

/** The wanted options that a mount is seen to lack. */
export function missingOptions(
  wanted: readonly string[],
  mount: ActiveMount,
  { ignored, translations }: OptionRules,
): string[] {
  // A read-only view of a writable file system is read-only.
  const shown = [...mount.opts, ...mount.superopts.filter((option) => option !== 'rw')].map(canonical)
  const implied =
    mount.fstype === 'tmpfs'
      ? TMPFS_DEFAULTS.filter((option) => !shown.some((each) => keyOf(each) === keyOf(option)))
      : []
  return wanted.filter((option) => {
    const key = keyOf(option)
    if (
      UNSEEN.has(key) ||
      /^x-|^size=.*%$|^[ug]id=\D/i.test(option) ||
      ignored.includes(option) ||
      ignored.includes(key)
    )
      return false
    if (key === 'size' && mount.fstype === 'ramfs') return false
    const opposite = OPPOSITES.get(option)
    if (opposite !== undefined) return shown.includes(opposite)
    return ![...shown, ...implied].includes(canonical(translations.get(option) ?? option))
  })
}

function keyOf(option: string): string {
  return option.replace(/=.*/s, '')
}

function canonical(option: string): string {
  const [, amount, unit = ''] = /^size=(\d+)([kmgt]?)$/i.exec(option) ?? []
  if (amount !== undefined)
    return `size=${Number(amount) * 1024 ** (unit === '' ? 0 : UNITS.indexOf(unit.toLowerCase()) + 1)}`
  return option.replace(/^(tcp|udp)$/, 'proto=$1').replace(/(mode=)0+(?=\d)/, '$1')
}
