import { once } from 'node:events'
import { chmodSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { Worker } from 'node:worker_threads'
import { expect, test } from 'vitest'
import { FileReader } from '../../../../modules/files/host/reader.ts'
import { FileWriter } from '../../../../modules/files/host/writer.ts'
import { scratch } from '../../../support/scratch.ts'

const write = new FileWriter(new FileReader())

const WATCHER = `
const { workerData: { path, stop }, parentPort } = require('node:worker_threads')
const fs = require('node:fs')
const seen = new Set()
parentPort.postMessage('watching')
while (!Atomics.load(stop, 0)) {
  const descriptor = fs.openSync(path, 'r')
  const mode = (fs.fstatSync(descriptor).mode & 0o777).toString(8)
  const text = fs.readFileSync(descriptor, 'utf8')
  fs.closeSync(descriptor)
  seen.add(mode + ' ' + text[0] + text.at(-1) + ' ' + text.length)
}
parentPort.postMessage([...seen].sort())`

test('through 500 rewrites, a reader sees only whole files, each with its own mode', async () => {
  const versions = [
    ['a'.repeat(70_000), 0o644],
    ['b'.repeat(90_000), 0o640],
  ]
  const path = join(scratch(), 'f')
  await write.replace(path, versions[0][0], { mode: versions[0][1] })
  const stop = new Int32Array(new SharedArrayBuffer(4))
  const watcher = new Worker(WATCHER, { eval: true, workerData: { path, stop } })
  await once(watcher, 'message')
  const report = once(watcher, 'message')
  try {
    for (let round = 1; round <= 500; round++) {
      const [text, mode] = versions[round % 2]
      await write.replace(path, text, { mode })
    }
  } finally {
    Atomics.store(stop, 0, 1)
  }
  expect((await report)[0]).toEqual(['640 bb 90000', '644 aa 70000'])
})

test('the new file is hidden and private while it is written, and gone after a failure', async () => {
  const folder = scratch({ job: 'old' })
  chmodSync(join(folder, 'job'), 0o644)
  let during = []
  async function* failing() {
    yield Buffer.from('half')
    during = readdirSync(folder).map((name) => [name, statSync(join(folder, name)).mode & 0o777])
    throw new Error('the source broke')
  }
  await expect(write.replace(join(folder, 'job'), failing())).rejects.toThrow('the source broke')
  expect(during).toEqual([
    [expect.stringMatching(/^\.brine-[0-9a-f]{16}\.tmp$/), 0o600],
    ['job', 0o644],
  ])
  expect(readdirSync(folder)).toEqual(['job'])
  expect(readFileSync(join(folder, 'job'), 'utf8')).toBe('old')
})

test('a missing source, folder or owner is named, and leaves nothing', async () => {
  const folder = scratch()
  await expect(write.replace(join(folder, 'f'), { copyOf: join(folder, 'gone') })).rejects.toThrow('gone')
  await expect(write.replace(join(folder, 'no/f'), 'x')).rejects.toThrow(`cannot write ${folder}/no/f: ENOENT`)
  await expect(write.replace(join(folder, 'f'), 'x', { group: 'no-such' })).rejects.toThrow(
    'Group no-such is not available',
  )
  expect(readdirSync(folder)).toEqual([])
})
