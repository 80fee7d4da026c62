import { readFileSync, realpathSync } from 'node:fs'
import * as os from 'node:os'
import { basename } from 'node:path'
import { currentUser } from '../../shared/base/current-user.ts'
import { unlessSystemError } from '../../shared/base/errors/brine-error.ts'
import { Tuple } from '../../shared/data/values/value.ts'
import { runTool } from '../process/run-tool.ts'
import { which } from '../process/which.ts'
import type { Grains } from './collect.ts'
import type { SystemFiles } from './system-files.ts'

/** Debian's names for Node's architectures, where they differ. */
const DEBIAN_ARCHITECTURES = new Map(Object.entries({ x64: 'amd64', ia32: 'i386', arm: 'armhf', ppc64: 'ppc64el' }))

const INIT_SYSTEMS = new Map(
  Object.entries({
    supervisord: 'supervisord',
    'dumb-init': 'dumb-init',
    tini: 'tini',
    runit: 'runit',
    my_init: 'runit',
  }),
)

export function kernelGrains(files: SystemFiles, family: string): Grains {
  const debianArchitecture = files.lines('/var/lib/dpkg/arch')[0] ?? DEBIAN_ARCHITECTURES.get(process.arch)
  return {
    kernel: os.type(),
    nodename: os.hostname(),
    kernelrelease: os.release(),
    kernelversion: os.version(),
    kernelparams: kernelParameters(files),
    cpuarch: os.machine(),
    osarch: family === 'Debian' ? (debianArchitecture ?? process.arch) : os.machine(),
    machine_id: files.text('/etc/machine-id') ?? files.text('/var/lib/dbus/machine-id'),
    init: initSystem(files),
    selinux: selinux(files),
    ps: 'ps -efHww',
    transactional: files.exists('/usr/sbin/transactional-update'),
    zfs_support: files.exists('/sys/module/zfs'),
    zfs_feature_flags: files.exists('/sys/module/zfs/features.pool'),
  }
}

function kernelParameters(files: SystemFiles): Tuple[] {
  const words = files.text('/proc/cmdline')?.match(/(?:[^\s"]|"[^"]*")+/g) ?? []
  return words.map((word) => {
    const [name = '', value = null] = word.replaceAll('"', '').split(/=(.*)/)
    return new Tuple([name, value])
  })
}

function initSystem(files: SystemFiles): string {
  if (files.exists('/run/systemd/system')) return 'systemd'
  const programs = (files.text('/proc/1/cmdline') ?? '').split(/[\0 ]/).map((word) => basename(word))
  if (programs[0] === 'init' && files.exists('/run/initctl')) return 'sysvinit'
  return programs.map((program) => INIT_SYSTEMS.get(program)).find(Boolean) ?? 'unknown'
}

function selinux(files: SystemFiles): Grains | undefined {
  if (!files.exists('/usr/sbin/selinuxenabled')) return undefined
  const enforce = files.text('/sys/fs/selinux/enforce')
  if (enforce === undefined) return { enabled: false, enforced: 'Disabled' }
  return { enabled: true, enforced: enforce === '1' ? 'Enforcing' : 'Permissive' }
}

/** No file lists the features that systemd was built with, so this starts a program. */
export async function systemdGrain(): Promise<Grains | undefined> {
  if (which('systemctl') === undefined || which('localectl') === undefined) return undefined
  const { stdout } = await runTool(['systemctl', '--version'])
  const [, version = 'UNDEFINED', features = ''] = /^systemd (\S+).*\n(.*)/.exec(stdout) ?? []
  return { version, features }
}

export function processGrains(files: SystemFiles): Grains {
  const { PATH = '', SHELL = '/bin/sh' } = process.env
  const [uid, gid] = [process.geteuid?.(), process.getegid?.()]
  const groups = files.lines('/etc/group').map((line) => line.split(':'))
  return {
    cwd: unlessSystemError(() => process.cwd()),
    path: PATH,
    systempath: PATH.split(':'),
    shell: SHELL,
    pid: process.pid,
    uid,
    gid,
    username: currentUser(),
    groupname: groups.find((fields) => fields[2] === String(gid))?.[0] ?? String(gid),
    locale_info: localeInfo(),
    ...pythonGrains(),
  }
}

function localeInfo(): Grains {
  const { LC_ALL, LC_CTYPE, LANG } = process.env
  const [language = 'C', encoding] = (LC_ALL || LC_CTYPE || LANG || 'C.UTF-8').split(/[.@]/)
  return {
    defaultlanguage: language === 'C' || language === 'POSIX' ? 'en_US' : language,
    defaultencoding: encoding?.replace(/^utf-?8$/i, 'UTF-8') ?? 'UTF-8',
    detectedencoding: 'utf-8',
    timezone: timeZoneName(),
  }
}

/** From the rule on the last line of the zone file, which spares loading Intl. */
function timeZoneName(): string {
  const rule = unlessSystemError(() => readFileSync('/etc/localtime', 'latin1').trimEnd().split('\n').at(-1)) ?? ''
  const [standard = 'UTC', summer = standard] = rule.split(',')[0]?.match(/(?<=<)[^>]+|[A-Za-z]{3,}/g) ?? []
  const now = new Date()
  const offsets = [0, 6].map((month) => new Date(now.getFullYear(), month).getTimezoneOffset())
  return now.getTimezoneOffset() < Math.max(...offsets) ? summer : standard
}

/** Trees choose between `python-` and `python3-` packages by this, so it is there even on a host with no Python. */
function pythonGrains(): Grains {
  const executable = which('/usr/bin/python3') ?? which('python3')
  const minor = executable && /python3\.(\d+)$/.exec(realpathSync(executable))?.[1]
  return { pythonexecutable: executable, pythonversion: [3, Number(minor ?? 10), 0, 'final', 0] }
}
