import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { refine, text } from '../../../shared/data/params/types.ts'
import { defineBackend } from '../../api/backend.ts'
import { hostFiles } from '../../files/backend.ts'
import { runChecked } from '../../process/run-tool.ts'
import { editText } from '../configured-file.ts'

const ZONES = '/usr/share/zoneinfo'
const LOCALTIME = '/etc/localtime'

export const zoneName = refine(text, 'a time zone such as Europe/Paris', (name) =>
  /^\w[\w+-]*(\/[\w+-]+)*$/.test(name) ? name : undefined,
)

export const timeZones = defineBackend((context) => {
  const files = context.use(hostFiles)
  const rulesOf = (zone: string) =>
    files.read.isFile(`${ZONES}/${zone}`) ? files.read.bytes(`${ZONES}/${zone}`) : undefined
  const exists = (zone: string) => rulesOf(zone)?.toString('latin1', 0, 4) === 'TZif'
  return {
    read: {
      exists,
      /** A host without /etc/localtime keeps UTC. */
      current: () =>
        files.read.readlink(LOCALTIME)?.split('zoneinfo/')[1] ?? files.read.text('/etc/timezone')?.trim() ?? 'UTC',
      /** By the rules and not the name, so that UTC and Etc/UTC are one zone. */
      isCurrent: (zone: string) => rulesOf(zone)?.equals(files.read.bytes(LOCALTIME) ?? Buffer.of()) ?? false,
      clockKeepsUtc: () => !/^LOCAL$/m.test(files.read.text('/etc/adjtime') ?? ''),
    },
    write: {
      async setZone(zone: string): Promise<void> {
        if (!exists(zone)) throw new BrineError('not_found', `Zone does not exist: ${ZONES}/${zone}`)
        await files.write.symlink(`${ZONES}/${zone}`, LOCALTIME)
        if (context.grains.get('os_family') === 'Debian') await editText(files, '/etc/timezone', () => `${zone}\n`)
        await editText(files, '/etc/sysconfig/clock', (clock) => clock.replace(/^((?:TIME)?ZONE)=.*/gm, `$1="${zone}"`))
      },
      async setClockToUtc(): Promise<void> {
        const hasSystemd = files.read.isDirectory('/run/systemd/system')
        await runChecked(
          hasSystemd ? ['timedatectl', '--no-ask-password', 'set-local-rtc', '0'] : ['hwclock', '--systohc', '--utc'],
        )
      },
    },
  }
})
