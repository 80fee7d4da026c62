import { bareLines } from '../../../shared/base/text/lines.ts'
import { defineBackend } from '../../api/backend.ts'
import { hostFiles } from '../../files/backend.ts'
import type { FileReader } from '../../files/host/reader.ts'
import { longOptions } from '../../process/arguments.ts'
import { runChecked, runTool } from '../../process/run-tool.ts'
import { editText, readText } from '../configured-file.ts'
import { type ActiveMount, parseMountInfo } from './active.ts'

interface MountRequest {
  readonly name: string
  /** Left out, fstab says. */
  readonly device?: string
  readonly fstype?: string
  readonly opts?: readonly string[]
  readonly user?: string
  readonly mkmnt?: boolean
}

type Swap = { type: string; size: string; used: string; priority: string }

/** A limit also gives the program a session of its own, where a helper finds no terminal to ask for a password on. */
const MOUNT_TIMEOUT_MS = 600_000

class MountReader {
  constructor(private readonly files: FileReader) {}

  active(): Map<string, ActiveMount> {
    // Some other mount point need not be UTF-8, and that is no reason to fail.
    return parseMountInfo(this.files.bytes('/proc/self/mountinfo')?.toString() ?? '')
  }

  at(point: string): ActiveMount | undefined {
    return this.active().get(this.files.realpath(point))
  }

  fstab(path: string): Promise<string> {
    return readText(this.files, path)
  }

  /** The real path behind a link or a tag such as `LABEL=data`; undefined if no device has that tag. */
  async resolve(device: string): Promise<string | undefined> {
    if (!/^(PART)?(UUID|LABEL)=/.test(device))
      return device.startsWith('/') && !device.startsWith('//') ? this.files.realpath(device) : device
    const { status, stdout } = await runTool(['findfs', device])
    return status === 0 ? this.files.realpath(stdout.trim()) : undefined
  }

  /** Whether what is mounted at `point` is `device`, a resolved one. */
  async comesFrom(point: string, mount: ActiveMount, device: string): Promise<boolean> {
    const source = device.startsWith('/') && !device.startsWith('//') ? this.files.stat(device) : undefined
    const top = this.files.stat(point)
    const isBound = source !== undefined && source.dev === top?.dev && source.ino === top.ino
    const isSameDisk = source?.isBlockDevice() && source.rdev === top?.dev
    const image = this.files.text(`/sys/dev/block/${mount.major}:${mount.minor}/loop/backing_file`)?.trimEnd()
    const plain = (name = '') => name.replace(/^\w+#|(?<=[^:])\/+$/g, '')
    return isBound || isSameDisk || image === device || plain(await this.resolve(mount.device)) === plain(device)
  }

  async tagOf(device: string, tag: string): Promise<string | undefined> {
    const { stdout } = await runTool(['blkid', '--match-tag', tag, '--output', 'value', device])
    return stdout.trim() || undefined
  }

  /** Sizes are in KiB. */
  async swaps(): Promise<Map<string, Swap>> {
    const table = await runChecked(['swapon', '--show=NAME,TYPE,SIZE,USED,PRIO', '--noheadings', '--raw', '--bytes'])
    return new Map(
      bareLines(table).map((line) => {
        const [name = '', type = '', size, used, priority = ''] = line.split(' ')
        return [
          name.replaceAll('\\x20', ' '),
          { type, size: String(Number(size) / 1024), used: String(Number(used) / 1024), priority },
        ]
      }),
    )
  }
}

export const mounts = defineBackend((context) => {
  const files = context.use(hostFiles)

  async function mount({ name, device, fstype, opts = [], user, mkmnt }: MountRequest): Promise<void> {
    if (mkmnt && files.read.stat(name) === undefined) await files.write.makeDirectories(name, { user })
    // Anyone can see a program's arguments, so mount.cifs gets its password from the environment.
    const secret =
      fstype === 'cifs' || fstype === 'smb3' ? opts.find((option) => /^pass(word)?=/.test(option)) : undefined
    const options = opts.filter((option) => option !== secret).join(',') || undefined
    await runChecked(['mount', ...longOptions({ types: fstype, options, source: device, target: name })], {
      user,
      env: { PASSWD: secret?.replace(/^\w+=/, '') },
      timeoutMs: MOUNT_TIMEOUT_MS,
    })
  }

  return {
    read: new MountReader(files.read),
    write: {
      mount,
      remount: (request: MountRequest) => mount({ ...request, opts: ['remount', ...(request.opts ?? [])] }),
      unmount: (name: string, user?: string) => runChecked(['umount', '--', name], { user }),
      swapOn: (name: string, priority?: number) => runChecked(['swapon', ...longOptions({ priority }), '--', name]),
      swapOff: (name: string) => runChecked(['swapoff', '--', name]),
      editFstab: (path: string, edit: (text: string) => string) => editText(files, path, edit),
    },
  }
})
