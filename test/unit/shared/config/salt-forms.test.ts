import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { loadConfig } from '../../../../shared/config/load.ts'
import { toPlain } from '../../../../shared/data/values/convert.ts'
import { scratch } from '../../../support/scratch.ts'

test.each([
  ['minion', 'log_level: WARN\nlog_level_logfile: Info', { log_level: 'warning', log_level_logfile: 'info' }],
  ['master', 'state_output: Terse', { state_output: 'terse' }],
  ['minion', 'environment: dev', { saltenv: 'dev' }],
  ['minion', 'environment: dev\nsaltenv: prod', { saltenv: 'prod' }],
  ['master', 'keep_jobs: 168', { keep_jobs_seconds: 604800 }],
  ['master', 'keep_jobs: 0', { keep_jobs_seconds: 0 }],
  ['master', 'keep_jobs: 1\nkeep_jobs_seconds: 60', { keep_jobs_seconds: 60 }],
] as const)('a %s reads %j as Salt does', (role, text, expected) => {
  const { settings, warnings } = loadConfig(scratch({ [role]: text }), role)
  expect(toPlain(settings)).toEqual(expected)
  expect(warnings).toEqual([])
})

test.each([
  ['log_file', 'file:///dev/log'],
  ['log_file', 'udp://loghost:514'],
  ['pidfile', '/var/run/salt-master.pid'],
])('%s: %s draws a warning, and is not written to', (name, value) => {
  const { opts, warnings } = loadConfig(scratch({ master: `${name}: ${value}` }), 'master')
  expect(opts.get(name)).toBeNull()
  expect(warnings).toEqual([expect.stringContaining(`option '${name}' is not used by Brine`)])
})

test.each(['master', 'minion'] as const)("every line that the packaged %s's file suggests is valid", (role) => {
  const shipped = readFileSync(`packaging/config/${role}`, 'utf8')
  expect(loadConfig(scratch({ [role]: shipped }), role).settings.size).toBe(0)
  const { settings, warnings } = loadConfig(scratch({ [role]: shipped.replace(/^#(?=\S| {2})/gm, '') }), role)
  expect(settings.get('log_format')).toBe('text')
  expect(warnings).toEqual([])
})
