import { beforeAll, expect, test } from 'vitest'
import { expectChange, expectNoChange, expectRefusal } from '../../support/contract.ts'
import { applySls, stateIn } from '../system/states.ts'
import { useSystem } from '../system/system.ts'

const system = useSystem()
const ORIGIN = '/home/ann/origin'
const asAnn = (script) => system.sh(`runuser -u ann -- bash -e <<'END'\ncd ~ann\n${script}\nEND`)
const commit = (text, flags = '') =>
  asAnn(`cd origin; echo ${text} >file; git add file; git commit -q ${flags} -m ${text}; git rev-parse HEAD`)
const state = (name, args) => stateIn(system, `git.${name}`, { name: ORIGIN, user: 'ann', ...args })

beforeAll(async () => {
  await system.sh('useradd -m ann')
  await asAnn('git config --global user.name A; git config --global user.email a@example.com; git init -qb main origin')
})

test('git.latest clones and follows, and loses work only when told to', async () => {
  const latest = (args = {}) => state('latest', { target: '/home/ann/app', ...args })
  const first = await commit('one')
  await expectChange(latest())
  const second = await commit('two')
  await asAnn('git -C origin tag -am v2 v2')
  expect((await expectChange(latest())).changes).toEqual({ revision: { old: first, new: second }, new_tags: ['v2'] })
  expect((await expectRefusal(latest({ rev: first }))).comment).toContain('not a fast-forward')

  const rewritten = await commit('three', '--amend')
  await asAnn('echo mine >app/file')
  expect((await expectRefusal(latest())).comment).toContain('uncommitted changes')
  const forced = await expectChange(latest({ force_reset: true, force_fetch: true }))
  expect(forced.changes).toEqual({ revision: { old: second, new: rewritten }, 'forced update': true })
  await expectChange(latest({ rev: 'v2', branch: 'release' }))
  expect(await asAnn('cat app/file; git -C app branch --show-current')).toBe('two\nrelease')
})

test('other kinds of clone, and settings', async () => {
  await commit('four')
  await asAnn('git -C origin branch side; mkdir pinned; touch pinned/stray')
  await expectChange(state('detached', { target: '/home/ann/pinned', rev: 'main', force_clone: true }))
  await expectChange(state('cloned', { target: '/home/ann/once', branch: 'side' }))
  await expectChange(state('present', { name: '/home/ann/empty.git' }))
  await expectChange(state('present', { name: '/home/ann/plain.git', template: '' }))
  expect(await asAnn('ls -d */hooks')).toBe('empty.git/hooks')
  await expectChange(state('config_set', { name: 'Pull.FF', multivar: ['only', '-x'], repo: '/home/ann/once' }))
  await expectNoChange(
    state('config_unset', { name: 'pull.ff', value_regex: false, all: true, repo: '/home/ann/once' }),
  )
  await expectChange(state('config_unset', { name: 'pull\\..*', value_regex: '^-', repo: '/home/ann/once' }))
  expect(await asAnn('ls pinned; git -C once config --get-all pull.ff')).toBe('file\nonly')
})

test('mirrors and shallow clones follow, also over SSH with a key from the tree', async () => {
  await system.sh(`ssh-keygen -A; systemctl start ssh; usermod -p '*' ann; mkdir -p /srv/salt; ssh-keygen -qN '' -t ed25519 -f /srv/salt/id
    install -Dm644 /srv/salt/id.pub /home/ann/.ssh/authorized_keys; chown -R ann /home/ann/.ssh`)
  const sls = `
mirror: {git.latest: [{name: ${ORIGIN}}, {target: /home/ann/mirror}, {user: ann}, {mirror: true}]}
shallow: {git.latest: [{name: 'ann@127.0.0.1:origin'}, {target: /home/ann/shallow}, {user: ann}, {rev: main}, {depth: 1}, {identity: 'salt://id'}]}`
  for (const text of ['five', 'six']) {
    const head = await commit(text)
    const moved = { result: true, changes: { revision: { new: head } } }
    expect(await applySls(system, sls)).toMatchObject({ mirror: moved, shallow: moved })
  }
  expect(Object.values(await applySls(system, sls)).map(({ changes }) => changes)).toEqual([{}, {}])
})

test('a password reaches the server, and is neither stored nor reported', async () => {
  await commit('seven')
  await asAnn('git -C origin update-server-info')
  await system.write(
    '/srv/web.py',
    `
import base64, http.server as h
class Guarded(h.SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.headers['Authorization'] == 'Basic ' + base64.b64encode(b'me:s3@cret').decode(): return super().do_GET()
        self.send_response(401); self.send_header('WWW-Authenticate', 'Basic'); self.end_headers()
h.HTTPServer(('127.0.0.1', 8080), Guarded).serve_forever()`,
  )
  await system.sh(
    `systemd-run --working-directory=${ORIGIN} python3 /srv/web.py; curl -s --retry 20 --retry-connrefused --retry-delay 1 127.0.0.1:8080`,
  )
  const results = await applySls(
    system,
    `
good: {git.latest: [{name: 'http://me:s3%40cret@127.0.0.1:8080/.git'}, {target: /srv/good}]}
none: {git.latest: [{name: 'http://127.0.0.1:8080/.git'}, {target: /srv/none}]}`,
  )
  expect(results).toMatchObject({ good: { result: true }, none: { result: false } })
  expect(
    JSON.stringify([results.good.comment, results.good.changes, await system.read('/srv/good/.git/config')]),
  ).not.toContain('cret')
})
