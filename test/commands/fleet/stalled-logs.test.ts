import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { constants, existsSync, openSync, readFileSync, renameSync } from 'node:fs'
import { Socket } from 'node:net'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { entryPoint } from '../../../shared/system/process/entry-point.ts'
import { json, startFleet, until } from '../../support/fleet.ts'

const LINES = 900
/** About 9 MB, which is more than a log holds back. */
const FLOOD = `{% for n in range(${LINES}) %}{% do salt.log.error('line ' ~ n ~ ' ' ~ '-' * 10000) %}{% endfor %}`

function fifoIn(folder) {
  const path = join(folder, 'log')
  execFileSync('mkfifo', [path])
  return path
}

test('a master whose log_file is stalled goes on answering, and then says how many lines it dropped', async () => {
  const { master } = await startFleet({
    master: { log_file: 'log', log_level_logfile: 'warning' },
    pillar: { 'top.sls': "base: {'*': [a]}", 'a.sls': `${FLOOD}\na: 1` },
    minions: { web1: {} },
  })
  const path = fifoIn(master.folder)
  expect(json(await master.brine('web1', 'pillar.get', 'a', '--out=json'))).toEqual({ web1: 1 })

  let read = ''
  // Open for writing too, so that it does not end each time that the master closes it.
  const reader = new Socket({ fd: openSync(path, constants.O_RDWR | constants.O_NONBLOCK), writable: false })
  onTestFinished(() => void reader.destroy())
  reader.setEncoding('utf8').on('data', (text) => {
    read += text
  })
  await until('the count of dropped lines', () => read.endsWith('that the log could not take\n'))
  const kept = Array.from(read.matchAll(/\[ERROR\] line (\d+) -{10000}\n/g), ([, number]) => Number(number))
  expect(kept).toEqual(kept.map((_, index) => index))
  expect(read.length).toBeLessThan(5 * 2 ** 20)
  expect(read).toContain(`[WARNING] dropped ${LINES - kept.length} lines`)
})

test('a minion whose standard error and log_file take nothing runs its jobs, and stops when it is told to', async () => {
  const { master, minion } = await startFleet({ states: { 'flood.sls': `${FLOOD}\na: test.nop` } })
  const { folder } = minion('web1', { log_file: 'log' })
  fifoIn(folder)
  const daemon = spawn(process.execPath, [entryPoint('brine-minion'), '-c', folder, '-l', 'debug'], {
    stdio: ['ignore', 'ignore', 'pipe'],
  })
  onTestFinished(() => void daemon.kill('SIGKILL'))
  await master.sees('web1')
  expect((await master.brine('web1', 'state.apply', 'flood')).status).toBe(0)
  // The daemon has something to log now that the pipe is full.
  await master.stop()
  await master.start()
  await master.sees('web1')
  expect(json(await master.brine('web1', 'cmd.run', 'echo hello', '--out=json'))).toEqual({ web1: 'hello' })
  daemon.kill('SIGTERM')
  expect(await once(daemon, 'exit')).toEqual([0, null])
})

test('the last lines of a job that crashes are written, with its fields, to a log_file that was rotated', async () => {
  const crash = `import { defineFunction } from 'brine-cm'
    export const now = defineFunction({
      name: 'crash.now',
      summary: 'Crashes.',
      effect: 'writes',
      params: {},
      run: (_args, context) => new Promise(() => setTimeout(() => {
        for (let n = 0; n < 500; n++) context.log.error('last words ' + n)
        throw new Error('nobody catches this')
      })),
    })`
  const { master, minion } = await startFleet({
    states: { '_modules/crash.js': crash },
    minions: { web1: { log_file: 'log', log_format: 'json' } },
  })
  const path = join(minion('web1').folder, 'log')
  await until('the first line', () => existsSync(path))
  renameSync(path, `${path}.1`)
  await master.brine('web1', 'saltutil.sync_modules')
  await master.brine('web1', 'crash.now')
  const lines = readFileSync(path, 'utf8')
    .split('\n')
    .filter((line) => line.includes('last words'))
  expect(lines.map((line) => JSON.parse(line).message)).toEqual(
    Array.from({ length: 500 }, (_, n) => `last words ${n}`),
  )
  expect(lines[0]).toMatch(
    /^{"time":"[^"]+","level":"error","pid":\d+,"jid":"\d{20}","minion":"web1","message":"last words 0"}$/,
  )
})
