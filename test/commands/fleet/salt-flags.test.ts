import { randomBytes } from 'node:crypto'
import { chmodSync, existsSync, mkdirSync, readFileSync, statSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { json, startFleet } from '../../support/fleet.ts'
import { scratch } from '../../support/scratch.ts'

const STATES = { 'two.sls': 'calm:\n  test.nop\nbusy:\n  test.succeed_with_changes\n' }

test("the commands take Salt's flags, in each spelling", async () => {
  const { master, minion } = await startFleet({ states: STATES, minions: { a: {}, b: {} } })
  const folder = scratch({ Saltfile: 'salt-run:\n  output: json\n  output_indent: -1\n' })
  const ended = (...[name, args, stdin]: [string, string[], string?]) => master.command(name, args, { stdin }).ended()

  const report = join(folder, 'report')
  await master.brine('a', 'state.apply', 'two', '--output-diff', '--state_output=terse', `--output-file=${report}`)
  expect(readFileSync(report, 'utf8').match(/Name: \w+/g)).toEqual(['Name: busy'])

  const given = await ended(
    'brine',
    ['a', '--args-stdin', '--no-parse=x,y'],
    '--out=json\r\ntest.kwarg\r\nx=010\r\nz=[1]',
  )
  expect(json(given).a).toEqual({ x: '010', z: [1] })
  expect((await master.run(`--saltfile=${folder}/Saltfile`, 'manage.up')).stdout).toBe('["a", "b"]\n')
  expect(await master.run('--quiet', '--hard-crash', 'manage.up')).toMatchObject({ status: 0, stdout: '' })
  expect((await master.brine('-d', 'a', 'test.echo')).stdout).toContain('test.echo')
  expect((await master.key('--versions-report')).stdout).toContain(`Node: ${process.versions.node}\n`)
  expect(await master.brine('-R', '%web', 'test.ping')).toMatchObject({
    status: 64,
    stderr: expect.stringContaining('--range is not supported'),
  })

  const log = join(folder, 'log')
  const flags = ['--metadata', '--no-return-event', `--log-file=${log}`, '--log-file-level=info', '--out=json']
  const { local } = json(await minion('a').call(...flags, 'log.info', 'noted'))
  expect(local).toEqual({
    jid: expect.stringMatching(/^\d{20}$/),
    return: true,
    retcode: 0,
    id: 'a',
    fun: 'log.info',
    fun_args: ['noted'],
  })
  expect(readFileSync(log, 'utf8')).toContain('noted')
  expect(await master.client.ask('jobs', { limit: 100 })).not.toContainEqual(
    expect.objectContaining({ fun: 'log.info' }),
  )

  const windowWith = async (limit: string) => {
    const { stderr } = await master.brine('*', 'test.ping', '--batch-safe-limit', limit, '--batch-safe-size=1')
    const [job] = await master.client.ask('jobs', { limit: 1 })
    return [job.rollout.window, stderr]
  }
  expect(await windowWith('3')).toEqual([2, ''])
  expect(await windowWith('2')).toEqual([1, 'The target matches 2 minions, so the job runs in batches.\n'])

  await minion('b').stop()
  const hidden = await master.brine('*', 'test.ping', '-t', '1', '--hide-timeout', '-p', '--out=json')
  expect([hidden.status, json(hidden)]).toEqual([0, { a: true }])
  expect(hidden.stderr).toBe('Ended on 1 of 2 minions\nEnded on 2 of 2 minions\n')
  expect((await master.brine('b', 'test.ping', '-t', '0.1', '--hide-timeout')).status).toBe(3)
})

test('brine-cp sends large files and folders in pieces', async () => {
  const { master } = await startFleet({ minions: { a: {} } })
  const copy = (...args: string[]) => master.command('brine-cp', [...args, '--out=json']).ended()
  const large = randomBytes(2_500_000)
  const from = scratch({ large, 'site/run.sh': 'true\n', 'site/deep/empty': '' })
  const to = scratch({ file: 'kept' })
  chmodSync(join(from, 'site/run.sh'), 0o750)
  mkdirSync(join(from, 'site/hollow'))

  expect(json(await copy('a', join(from, 'large'), to))).toEqual({ a: { [join(to, 'large')]: true } })
  expect(readFileSync(join(to, 'large')).equals(large)).toBe(true)

  expect((await copy('a', join(from, 'site'), to)).stderr).toContain('A folder needs --chunked')
  expect((await copy('-C', '-n', '-L', 'a', join(from, 'site'), join(to, 'new'))).status).toBe(0)
  expect(statSync(join(to, 'new/site/run.sh')).mode & 0o777).toBe(0o750)
  expect(readFileSync(join(to, 'new/site/deep/empty'), 'utf8')).toBe('')
  expect(statSync(join(to, 'new/site/hollow')).isDirectory()).toBe(true)

  const blocked = await copy('-C', 'a and not b', join(from, 'site'), join(to, 'file'))
  expect([blocked.status, ...Object.values(json(blocked).a)]).toEqual([1, expect.stringContaining('not a directory')])
  expect((await copy('-C', 'nobody*', join(from, 'site'), to)).status).toBe(2)
  expect((await copy('-C', '--async', 'a', join(from, 'site'), to)).status).toBe(64)
  symlinkSync('..', join(from, 'site/deep/up'))
  expect((await copy('-C', 'a', join(from, 'site'), to)).stderr).toContain('is a link to a folder that holds it')
  expect(existsSync(join(to, 'site'))).toBe(false)
})
