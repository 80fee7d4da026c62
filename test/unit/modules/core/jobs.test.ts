import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { localMinion } from '../../../support/local.ts'
import { scratch } from '../../../support/scratch.ts'
import { echoServer } from './web-server.ts'

test('grains that one job sets are there for the next', async () => {
  const minion = localMinion()
  const result = async (fun, ...args) => (await minion.run(`grains.${fun}`, args)).plain
  expect(await result('set', 'app:ports', [80])).toEqual({
    comment: '',
    changes: { app: { ports: [80] } },
    result: true,
  })
  expect(await result('append', 'app:ports', [443, 8080])).toEqual({ app: { ports: [80, 443, 8080] } })
  expect(await result('append', 'app:ports', 80)).toBe('The val 80 was already in the list app:ports')
  expect(await result('remove', 'app:ports', 80)).toEqual({ app: { ports: [443, 8080] } })
  expect(await minion.run('grains.delkey', ['app'])).toMatchObject({ plain: { result: false }, retcode: 1 })
  expect(await result('get', 'app:ports:0')).toBe(443)
  await result('delkey', 'app', true)
  expect(await result('has_value', 'app')).toBe(false)
})

test('config.get does not fetch pillar for a key that the configuration has', async () => {
  const minion = localMinion({ pillar: { 'broken.sls': '{{ nope }}' }, config: { a: 1 } })
  expect((await minion.run('config.get', ['a'])).value).toBe(1)
  expect((await minion.run('config.get', ['b'])).retcode).toBe(1)
})

test('reading outside the tree is impure, and reading inside it is not', async () => {
  const minion = localMinion({ states: { a: 'x' } })
  const causes = []
  const context = (await minion.context()).derive({ noteImpure: (cause) => causes.push(cause) })
  await context.call('cp.get_file_str', ['salt://a'])
  await context.call('slsutil.renderer', ['salt://a'], Dict.of({ default_renderer: 'jinja' }))
  expect(causes).toEqual([])
  await context.call('cp.get_file_str', [join(minion.states, 'a')])
  expect(causes).toHaveLength(1)
})

test('the mine is empty without a master, and cannot be written', async () => {
  const context = await localMinion().context()
  expect(await context.call('mine.get', ['*', 'network.ip_addrs'])).toEqual(new Dict())
  await expect(async () => context.call('mine.flush')).rejects.toThrow('there is none')
})

describe('cp', () => {
  const states = { 'a/b/one': '{{ n }}', 'a/b/c/two': '2', 'a/bb': 'no' }

  test('copies files, folders and templates', async () => {
    const [minion, dest] = [localMinion({ states }), scratch()]
    expect((await minion.run('cp.get_dir', ['salt://a/b/', dest])).value).toEqual([`${dest}/b/c/two`, `${dest}/b/one`])
    expect((await minion.run('cp.get_file', ['salt://a/bb', dest])).value).toBe(`${dest}/bb`)
    await minion.run('cp.get_template', ['salt://a/b/one', `${dest}/x/y`], { n: 5, makedirs: true })
    expect(['b/one', 'bb', 'x/y'].map((path) => readFileSync(join(dest, path), 'utf8'))).toEqual(['{{ n }}', 'no', '5'])
  })

  test('a missing source or folder fails the job and writes nothing', async () => {
    const [minion, dest] = [localMinion({ states }), scratch()]
    expect(await minion.run('cp.get_file', ['salt://none', `${dest}/x`])).toMatchObject({ value: '', retcode: 1 })
    expect((await minion.run('cp.get_file', ['salt://a/bb', `${dest}/x/y`])).value).toContain('there is no folder')
    expect((await minion.run('cp.recv', [{ a: '1', b: '2' }, `${dest}/x`])).retcode).toBe(1)
    expect((await minion.run('cp.recv', [{ 'x/a': '1', 'y/a': '2' }, dest])).value).toContain('the same name')
    expect(readdirSync(dest)).toEqual([])
  })

  test('recv keeps bytes, and writes only inside its folder', async () => {
    const dest = scratch()
    const { plain } = await localMinion().run('cp.recv', [{ '../../up': Uint8Array.of(255, 0) }, dest])
    expect(plain).toEqual({ [`${dest}/up`]: true })
    expect([...readFileSync(`${dest}/up`)]).toEqual([255, 0])
  })

  test('get_url downloads, and leaves the old file when the server refuses', async () => {
    const [minion, dest, { url }] = [localMinion(), join(scratch(), 'got'), await echoServer(200, 500)]
    await minion.run('cp.get_url', [`${url}/first`, dest])
    expect((await minion.run('cp.get_url', [`${url}/second`, dest])).value).toContain('HTTP status 500')
    expect(JSON.parse(readFileSync(dest, 'utf8')).url).toBe('/first')
  })
})

describe('http.query', () => {
  test('starts the query although the fragment holds a question mark', async () => {
    const { url } = await echoServer(200)
    const { plain } = await localMinion().run('http.query', [`${url}/#a?b`], { params: { q: 1 }, decode: true })
    expect(plain.dict.url).toBe('/?q=1')
  })

  test('sends nothing under test=True', async () => {
    const { url, close } = await echoServer(200)
    await close()
    expect(await localMinion().run('http.query', [url], { test: true })).toMatchObject({ plain: {}, retcode: 0 })
  })

  test('sends what it is given, and decodes the answer', async () => {
    const { url } = await echoServer(201)
    const request = {
      method: 'POST',
      params: { q: 'a&b' },
      data: { n: [1, 2] },
      header_list: ['X-Time: 1:2'],
      username: 'u',
      password: 'p',
    }
    const { plain } = await localMinion().run('http.query', [`${url}/?x=1`], {
      ...request,
      decode: true,
      status: true,
      headers: true,
    })
    expect(plain).toMatchObject({
      status: 201,
      headers: { 'Content-Type': 'application/json' },
      dict: {
        method: 'POST',
        url: '/?x=1&q=a%26b',
        body: 'n=1&n=2',
        headers: { 'x-time': '1:2', authorization: 'Basic dTpw' },
      },
    })
  })

  test('a bad status or no answer is a result with an error', async () => {
    const { url, close } = await echoServer(404)
    expect(await localMinion().run('http.query', [url])).toMatchObject({
      plain: { status: 404, error: 'HTTP 404: Not Found' },
      retcode: 1,
    })
    await close()
    expect((await localMinion().run('http.query', [url])).plain.error).toContain('ECONNREFUSED')
  })
})

describe('sys', () => {
  const ask = async (fun, ...args) => (await localMinion().run(`sys.${fun}`, args)).plain

  test('selects by module, function or glob', async () => {
    expect(await ask('list_functions', 'log.d*', 'test.ping')).toEqual(['log.debug', 'test.ping'])
    expect(await ask('list_functions', '*.wait_for*')).toEqual(['http.wait_for_successful_query'])
    expect(await ask('list_state_functions', 'environ')).toEqual(['environ.setenv'])
    expect(await ask('list_modules', 'hash*', 'nope')).toEqual(['hashutil'])
  })

  test('describes a function from its declaration', async () => {
    expect((await ask('doc', 'test.retcode'))['test.retcode']).toBe(
      'Ends the job with a return code.\n\n- `code` (a whole number; default `42`): The code.',
    )
    expect(await ask('argspec', 'hashutil.digest')).toEqual({
      'hashutil.digest': { args: ['instr', 'checksum'], defaults: ['md5'], varargs: null, kwargs: null },
    })
  })
})

test('cp.cache_dir and cp.is_cached give readable copies', async () => {
  const minion = localMinion({ states: { 'dir/a.txt': 'a', 'dir/sub/b.conf': 'b', 'dirty/c.txt': 'c' } })
  const cached = async (named) =>
    (await minion.run('cp.cache_dir', ['salt://dir'], named)).plain.map((path) => readFileSync(path, 'utf8'))
  expect(await cached({})).toEqual(['a', 'b'])
  expect(await cached({ include_pat: '*.txt' })).toEqual(['a'])
  expect(await cached({ exclude_pat: 'E@txt$' })).toEqual(['b'])
  expect(readFileSync((await minion.run('cp.is_cached', ['salt://dir/a.txt'])).plain, 'utf8')).toBe('a')
  for (const source of ['salt://gone', 'http://127.0.0.1:1/never-fetched'])
    expect((await minion.run('cp.is_cached', [source])).plain).toBe('')
})

test("the defaults of options that Salt lacks do not hide a tree's own keys from config.get", async () => {
  const pillar = { 'p.sls': 'data_dir: /srv/data\nmine_functions: {a: []}\nnodegroups: {from: pillar}' }
  const minion = localMinion({ pillar, config: { nodegroups: { from: 'config' } } })
  const get = async (...args) => (await minion.run('config.get', args)).plain
  expect([await get('data_dir'), await get('mine_functions'), await get('output', 'default')]).toEqual([
    '/srv/data',
    { a: [] },
    'default',
  ])
  expect(await get('nodegroups')).toEqual({ from: 'config' })
})
