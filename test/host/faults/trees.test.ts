import { execFileSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { chmodSync, mkdirSync, readFileSync, statfsSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { startFleet } from '../../support/fleet.ts'
import { scratch, writeFiles } from '../../support/scratch.ts'

const MB = 2 ** 20

/** Runs a command with `folder` as its /srv, and without root's right to read everything. */
function confined(folder: string) {
  const script = 'mount --bind "$0" /srv && exec setpriv --bounding-set=-dac_override,-dac_read_search "$@"'
  return { through: ['unshare', '--mount', 'sh', '-c', script, folder] }
}

test('the caches of the tree and of the web give way on a small disk', async () => {
  const disk = scratch()
  execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=40m', 'tmpfs', disk])
  onTestFinished(() => void execFileSync('umount', ['--lazy', disk]))
  let contents = Buffer.alloc(0)
  const web = createServer((_request, response) => response.end(contents)).listen(0, '127.0.0.1')
  onTestFinished(() => void web.close())
  const { fleet, master } = await startFleet({ minions: { web1: { root_dir: disk } } })

  for (let deploy = 0; deploy < 14; deploy++) {
    contents = randomBytes(6 * MB)
    writeFiles(fleet.states, { app: contents })
    const source = deploy < 7 ? 'salt://app' : `http://127.0.0.1:${web.address().port}/app-${deploy}`
    const args = ['file.managed', join(disk, 'app'), `source=${source}`, 'skip_verify=True']
    expect(await master.brine('web1', 'state.single', ...args)).toMatchObject({ status: 0 })
    expect(readFileSync(join(disk, 'app')).equals(contents)).toBe(true)
    const { bavail, bsize } = statfsSync(disk)
    expect(bavail * bsize).toBeGreaterThan(18 * MB)
  }
})

test('the default pillar folder may be absent only until it has existed', async () => {
  const { minion } = await startFleet()
  const [bare, full] = [scratch(), scratch({ 'pillar/top.sls': '' })]
  const ask = (srv: string) => minion('solo').command('brine-call', ['--local', 'pillar.items'], confined(srv)).ended()
  expect(await ask(bare)).toMatchObject({ status: 0 })
  expect(await ask(full)).toMatchObject({ status: 0 })
  const { status, stdout, stderr } = await ask(bare)
  expect([status, stdout + stderr]).toEqual([1, expect.stringContaining('/srv/pillar of pillar_roots does not exist')])
})

test('a folder that may not be read fails what reads it, and nothing else', async () => {
  const states = { 'www/index': '', 'www/private/key': '', 'ok.sls': 'ok: test.nop' }
  const { fleet, master, minion } = await startFleet({ states, minions: { web1: {} } })
  const [srv, live] = [scratch(), scratch({ 'private/key': 'kept' })]
  chmodSync(join(fleet.states, 'www/private'), 0)
  mkdirSync(join(fleet.states, 'lost+found'), 0)
  await master.stop()
  await master.start(confined(srv))
  await master.sees('web1')
  const local = ['--local', '--file-root', fleet.states]
  for (const call of [
    (...args: string[]) => master.brine('web1', ...args),
    (...args: string[]) =>
      minion('solo')
        .command('brine-call', [...local, ...args], confined(srv))
        .ended(),
  ]) {
    const { stdout } = await call('state.single', 'file.recurse', live, 'source=salt://www', 'clean=True')
    expect(stdout).toMatch(/'www\/private' in the environment 'base' cannot be read: .*permission denied/)
    expect(readFileSync(join(live, 'private/key'), 'utf8')).toBe('kept')
    expect(await call('state.apply', 'ok')).toMatchObject({ status: 0 })
  }
  chmodSync(fleet.pillar, 0)
  expect((await master.brine('web1', 'pillar.items')).stdout).toMatch(/pillar_roots cannot be read \(EACCES/)
  expect((await master.run('doctor')).stdout).toMatch(/LOOK {2}roots .*pillar_roots cannot be read/)
})
