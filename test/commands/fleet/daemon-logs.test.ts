import { spawnSync } from 'node:child_process'
import { closeSync, fstatSync, openSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { entryPoint } from '../../../shared/system/process/entry-point.ts'
import { startFleet, until } from '../../support/fleet.ts'
import { scratch } from '../../support/scratch.ts'

const objectsIn = (log: string) =>
  log
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line))

test('with log_format: json, daemons and jobs write one object to a line, and SIGTERM ends them with status 0', async () => {
  const { master, minion } = await startFleet({
    master: { log_format: 'json', log_file: 'log' },
    minions: { web1: { log_format: 'json' } },
  })
  await master.brine('web1', 'log.error', 'two\nlines')
  await until("the job's line", () => minion('web1').log.includes('lines'))
  expect(await minion('web1').daemon?.kill('SIGTERM')).toBe(0)
  expect(await master.daemon?.kill('SIGTERM')).toBe(0)

  const common = { time: expect.stringMatching(/^\d{4}-.*Z$/), pid: expect.any(Number), minion: 'web1' }
  expect(objectsIn(minion('web1').log)).toContainEqual({
    ...common,
    level: 'error',
    jid: expect.stringMatching(/^\d{20}$/),
    message: 'two\nlines',
  })
  for (const log of [master.log, readFileSync(join(master.folder, 'log'), 'utf8')])
    expect(objectsIn(log)).toContainEqual({ ...common, level: 'info', message: 'minion web1 signed in' })
})

test('each line has a priority, but only where standard error is the stream that systemd named', () => {
  const folder = scratch({ minion: 'id: a\nfile_client: local\nroot_dir: .' })
  function logged(stream: (own: string) => string) {
    const file = openSync(join(folder, 'stderr'), 'w')
    const { dev, ino } = fstatSync(file, { bigint: true })
    const args = [entryPoint('brine-call'), '-c', folder, 'log.warning', 'one\n<0>two']
    const env = { PATH: process.env.PATH, JOURNAL_STREAM: stream(`${dev}:${ino}`) }
    spawnSync(process.execPath, args, { cwd: folder, env, stdio: ['ignore', 'ignore', file] })
    closeSync(file)
    return readFileSync(join(folder, 'stderr'), 'utf8')
  }
  expect(logged((own) => own)).toBe('<4>[WARNING] one\n<4>  <0>two\n')
  expect(logged(() => '1:1')).toBe('[WARNING] one\n  <0>two\n')
})
