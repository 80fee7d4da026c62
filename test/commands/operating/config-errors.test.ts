import { spawnSync } from 'node:child_process'
import { expect, test } from 'vitest'
import { scratch } from '../../support/scratch.ts'

function start(daemon: string, files) {
  const folder = scratch(files)
  const { status, stderr } = spawnSync(process.execPath, [`dist/${daemon}.js`, '-c', folder], { timeout: 60_000 })
  const lines = stderr.toString().replaceAll(`${folder}/`, '').split('\n')
  return { status, heading: lines[0], errors: lines.filter((line) => line.startsWith('- ')) }
}

test("one start names every error of a master's files", () => {
  const { status, heading, errors } = start('brine-master', {
    master: `interface: 127.0.0.1
user: someone-else
timeout: soon
keep_jobs: many
order_masters: True
salt_minions: True
transport: tcp
publisher_acl: {'ops%': ['test.('], 'dev%': ['*']}
reactor: [{a: [one.sls]}, {b: [/fine.sls]}, {c: [two.sls]}]
schedule: {nightly: {function: test.ping}}`,
    'master.d/broken.conf': 'a: [',
    'master.d/list.conf': '- a',
    'master.d/threads.conf': 'worker_threads: 0',
  })
  expect([status, heading]).toEqual([1, 'brine-master: the configuration has 13 errors:'])
  const named = [
    'broken.conf',
    'list.conf',
    "'keep_jobs'",
    "'timeout'",
    "'order_masters'",
    "threads.conf: option 'worker_threads'",
    "'transport'",
    'ops%',
    'dev%',
    'one.sls',
    'two.sls',
    'nightly',
    'someone-else',
  ]
  expect(errors).toEqual(named.map((words) => expect.stringContaining(words)))
})

test("and of a minion's", () => {
  const { errors } = start('brine-minion', { minion: 'master: 127.0.0.1\nsudo_user: ops\nmaster_port: none' })
  expect(errors).toEqual([expect.stringContaining("'sudo_user'"), expect.stringContaining("'master_port'")])
})
