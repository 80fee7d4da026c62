import { execFile } from 'node:child_process'
import { readdirSync } from 'node:fs'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { scratch } from '../support/scratch.ts'

const demo = (env: NodeJS.ProcessEnv) =>
  promisify(execFile)(process.execPath, ['--import', 'tsx', 'scripts/demo-cluster.ts'], {
    env: { ...process.env, ...env },
  })

test('the demo applies the example, kills a master, applies it again and cleans up', { timeout: 240_000 }, async () => {
  const TMPDIR = scratch()
  const [before = '', after = ''] = (await demo({ TMPDIR })).stdout.split('$ kill -9')
  expect(before).toMatch(/The cluster is healthy.*north +up.*south +up.*render:worker +up/s)
  expect(before.match(/Succeeded: (\d) \(changed=\1\)/g)).toHaveLength(3)
  expect(after.match(/Succeeded: .*/g)?.sort()).toEqual(['Succeeded: 2', 'Succeeded: 5', 'Succeeded: 5'])
  expect(after).toMatch(/DEGRADED +the master (north|south) has been silent/)
  expect(readdirSync(TMPDIR).filter((name) => name.startsWith('brine-demo-'))).toEqual([])
})

test('without redis-server, it says how to install it', async () => {
  await expect(demo({ PATH: scratch() })).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^demo: redis-server is not on PATH.*apt-get install redis-server/),
  })
})
