import { basename } from 'node:path'
import { number, readAs } from '../data/params/types.ts'
import { type ConfigFiles, type Role, subjectOf } from './config-files.ts'

/** Salt takes these in any case. */
const CASELESS = ['log_level', 'log_level_logfile', 'state_output']

/** Rewrites what a file from Salt says in an older or looser way. Gives a warning for each setting that it drops. */
export function adaptSaltForms(files: ConfigFiles, role: Role): string[] {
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
    const seconds = Math.round(readAs(number, hours, subjectOf(files, 'keep_jobs')) * 3600)
    settings.set('keep_jobs_seconds', settings.get('keep_jobs_seconds') ?? seconds)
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
