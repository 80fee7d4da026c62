import { once } from 'node:events'
import { chmodSync, readFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { runSandboxed } from '../../../scripts/compat/sandbox.ts'
import { scratch } from '../../support/scratch.ts'

const LOOK_AROUND = `
import json, os, socket, sys
status = dict(line.split(':\\t') for line in open('/proc/self/status').read().splitlines() if ':\\t' in line)
json.dump({
    'root': os.getuid() == 0,
    'rootOutside': os.stat('/').st_uid == 0,
    'capabilities': int(status['CapEff'], 16),
    'connects': socket.socket().connect_ex(('127.0.0.1', int(sys.argv[1]))) == 0,
    'tree': os.listdir('/srv/salt'),
    'treeIsWritable': os.access('/srv/salt', os.W_OK),
    'run': os.listdir('/run'),
    'token': os.environ.get('SOME_TOKEN'),
}, open('seen', 'w'))`

test("a program has no root, no network, none of the caller's variables, and a read-only tree", async () => {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => void server.close())
  vi.stubEnv('SOME_TOKEN', 'secret')
  const [folder, tree] = [scratch(), scratch({ 'a.sls': '' })]
  chmodSync(tree, 0o777)
  const sandbox = { folder, mounts: new Map([['salt', tree]]), programs: '/usr/bin' }
  await runSandboxed(sandbox, ['python3', '-c', LOOK_AROUND, String(server.address().port)])
  expect(JSON.parse(readFileSync(join(folder, 'work/seen'), 'utf8'))).toEqual({
    root: false,
    rootOutside: false,
    capabilities: 0,
    connects: false,
    tree: ['a.sls'],
    treeIsWritable: false,
    run: [],
    token: null,
  })
})

test('when the sandbox cannot be set up, the program does not run', async () => {
  const folder = scratch()
  const sandbox = { folder, mounts: new Map([['salt', join(folder, 'missing')]]), programs: '/usr/bin' }
  await expect(runSandboxed(sandbox, ['touch', 'ran'])).rejects.toThrow('cannot run touch in a sandbox')
  expect(() => readFileSync(join(folder, 'work/ran'))).toThrow('ENOENT')
})
