import { execFile } from 'node:child_process'
import { readFileSync, readlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { expect, onTestFinished, test } from 'vitest'
import { Command, until } from '../../../scripts/fleet/processes.ts'
import { scratch } from '../../support/scratch.ts'

const run = promisify(execFile)

test('the rolling deployment runs on the demo fleet as its README says', async () => {
  const demo = ['--import', 'tsx', 'scripts/demo.ts', '--example', 'rolling-deploy', '--keep']
  const { stdout } = await run(process.execPath, demo, { env: { ...process.env, TMPDIR: scratch() } })
  const stop = /sh (\S+stop)$/m.exec(stdout)?.[1] as string
  onTestFinished(async () => void (await run('sh', [stop])))
  const host = (path: string) => join(dirname(stop), 'hosts', path)
  const brineRun = (...args: string[]) => new Command('brine-run', ['-c', join(dirname(stop), 'master'), ...args])
  const releases = () => ['web1', 'web2'].map((id) => readlinkSync(host(`${id}/app/current`)).replace('releases/', ''))
  const upstreams = () => readFileSync(host('db1/etc/upstreams.conf'), 'utf8')
  const allUp = 'server web1.example.com:8080;\nserver web2.example.com:8080;\n'
  expect([releases(), upstreams()]).toEqual([['1.0.0', '1.0.0'], allUp])

  const dry = await brineRun('state.orchestrate', 'orch.deploy', 'pillar={version: 2.0.0}', 'test=True').ended()
  expect([dry.status, releases(), upstreams()], dry.stdout).toEqual([0, ['1.0.0', '1.0.0'], allUp])

  const finished = brineRun('-l', 'info', 'state.event', 'salt/run/*/ret', 'count=1')
  onTestFinished(async () => void (await finished.kill()))
  await until('the listener', () => finished.stderr.includes('listening'))
  await brineRun('event.send', 'brine/release', '{version: 2.0.0}').ended()
  expect((await finished.ended()).stdout).toContain('"success": true')
  expect([releases(), upstreams()]).toEqual([['2.0.0', '2.0.0'], allUp])

  expect((await brineRun('state.orchestrate', 'orch.deploy', 'pillar={version: 3.0.0-broken}').ended()).status).toBe(1)
  expect([releases(), upstreams()]).toEqual([['3.0.0-broken', '2.0.0'], allUp.replace(';', ' down;')])
})
