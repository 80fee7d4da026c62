import { basename } from 'node:path'
import { number, readAs } from '../data/params/types.ts'
import { Dict } from '../data/values/dict.ts'
import { str } from '../data/values/repr.ts'
import { type ConfigFiles, type Role, subjectOf } from './config-files.ts'
import { type ConfigFault, faultsOf } from './faults.ts'

/** Salt takes these in any case. */
const CASELESS = ['log_level', 'log_level_logfile', 'state_output']

/** These say how Salt finds and trusts its master, and where it keeps its own files. */
const LEFT_BEHIND = `
  id master master_port master_type publish_port ret_port transport
  master_finger master_sign_key_name verify_master_pubkey_sign always_verify_signature
  include default_include conf_file root_dir pki_dir cachedir extension_modules sock_dir log_file pidfile user
`
  .trim()
  .split(/\s+/)

/** Rewrites what a file from Salt says in an older or looser way. Gives a warning for each setting that it drops. */
export function adaptSaltForms(files: ConfigFiles, role: Role, faults: ConfigFault[]): string[] {
  const { settings } = files
  const textOf = (name: string): string => {
    const value = settings.get(name)
    return typeof value === 'string' ? value : ''
  }

  for (const name of CASELESS.filter(textOf))
    settings.set(
      name,
      textOf(name)
        .toLowerCase()
        .replace(/^warn$/, 'warning'),
    )
  if (role === 'minion' && textOf('environment')) {
    settings.set('saltenv', settings.get('saltenv') ?? textOf('environment'))
    settings.delete('environment')
  }
  const hours = role === 'master' ? (settings.get('keep_jobs') ?? null) : null
  if (hours !== null) {
    const convert = (): void => {
      const seconds = Math.round(readAs(number, hours, subjectOf(files, 'keep_jobs')) * 3600)
      settings.set('keep_jobs_seconds', settings.get('keep_jobs_seconds') ?? seconds)
    }
    faults.push(...faultsOf('keep_jobs', convert))
    settings.delete('keep_jobs')
  }

  const warnings: string[] = []
  const drop = (name: string, why: string): void => {
    warnings.push(`${subjectOf(files, name)} is not used by Brine: ${why}`)
    settings.delete(name)
  }
  if (/^(file|udp|tcp):\/\//.test(textOf('log_file')))
    drop('log_file', 'it names syslog, and Brine logs to standard error, which systemd passes on')
  if (basename(textOf('pidfile')).startsWith('salt-')) drop('pidfile', "that file is Salt's")
  return warnings
}

/** The settings of a Salt minion that go with it when it becomes a Brine minion. */
export function carriedOver(settings: Dict): Dict {
  const kept = new Dict([...settings].filter(([name]) => !LEFT_BEHIND.includes(str(name))))
  const schedule = kept.get('schedule')
  // Salt saves its own housekeeping among the schedule's entries, under names such as `__mine_interval`.
  if (schedule instanceof Dict)
    kept.set('schedule', new Dict([...schedule].filter(([name]) => !str(name).startsWith('__'))))
  return kept
}
