import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib'
import { expect, test } from 'vitest'
import { expectChange, expectNoChange, expectRefusal } from '../../../../support/contract.ts'
import { sandbox } from './sandbox.ts'
import { digest, webServer } from './web-server.ts'

const BODY = 'payload\n'

async function setUp(pages, given = {}, headers = {}) {
  const host = sandbox(given)
  const web = await webServer(pages, headers)
  const managed = (path, args) => host.state('file.managed', { name: '/ROOT/f', source: web.url + path, ...args })
  const cached = () =>
    readdirSync(host.minion.root, { recursive: true })
      .filter((path) => /downloads\/v1\/\w+\/[^.]+$/.test(path))
      .map((path) => join(host.minion.root, path))
  return { host, web, managed, cached }
}

test.each([
  digest(BODY, 'md5'),
  digest(BODY, 'sha1').toUpperCase(),
  `sha256=${digest(BODY)}`,
  `sha512=${digest(BODY, 'sha512')}\n`,
])('takes the hash %s, and downloads once', async (source_hash) => {
  const { host, web, managed } = await setUp({ '/a': BODY })
  await expectChange(managed('/a', { source_hash }))
  expect(host.picture()).toEqual({ f: `644 ${BODY}` })
  expect(web.log).toEqual(['GET /a 200'])
})

const OTHER = digest('other')
test.each([
  ['the name of the source', `${OTHER}  data\n${digest(BODY)}  ./dist/a\n`, {}],
  ['the name of the target', `${OTHER}  b\r\n${digest(BODY)} *f\r\n`, {}],
  ['source_hash_name', `${OTHER}  a\n${digest(BODY)}  special\n`, { source_hash_name: 'special' }],
  ['a BSD line', `SHA256 (b) = ${OTHER}\nSHA256 (a) = ${digest(BODY)}\n`, {}],
  ['no name', digest(BODY), {}],
])('finds the hash in a file of hashes by %s', async (_how, sums, args) => {
  const { host, web, managed } = await setUp({ '/a': BODY, '/sums': sums })
  await expectChange(managed('/a', { source_hash: `${web.url}/sums`, ...args }))
  expect(host.picture()).toEqual({ f: `644 ${BODY}` })
})

test('refuses a download with no hash or a malformed one, without asking the server', async () => {
  const { web, managed } = await setUp({ '/a': BODY })
  expect((await expectRefusal(managed('/a', {}))).comment).toContain('please set source_hash')
  expect((await expectRefusal(managed('/a', { source_hash: 'abc' }))).comment).toContain('format is invalid')
  expect((await expectRefusal(managed('/a', { source_hash: `md5=${OTHER}` }))).comment).toContain('Invalid length')
  expect(web.log).toEqual([])
})

test('keeps nothing of a download with the wrong hash, and shows no credentials', async () => {
  const { web, managed, cached } = await setUp({ '/a?token=hunter2': BODY }, { f: '644 old' })
  const source = `${web.url.replace('//', '//me:hunter2@')}/a?token=hunter2`
  const { comment } = await expectRefusal(managed('', { source, source_hash: OTHER }))
  expect(comment).toContain('does not match actual checksum')
  expect(comment).not.toContain('hunter2')
  expect(cached()).toEqual([])
})

test('does not confuse URLs that differ only in their query', async () => {
  const { host, managed } = await setUp({ '/a?v=1': 'one\n', '/a?v=2': 'two\n' })
  await expectChange(managed('/a?v=1', { skip_verify: true }))
  await expectChange(managed('/a?v=2', { skip_verify: true }))
  expect(host.picture()).toEqual({ f: '644 two\n' })
})

test.each([{ skip_verify: true }, { source_hash: digest(BODY) }])(
  'does not trust a damaged cache (%o)',
  async (args) => {
    const { host, web, managed, cached } = await setUp({ '/a': BODY })
    await expectChange(managed('/a', args))
    for (const path of [...cached(), join(host.root, 'f')]) writeFileSync(path, 'damaged\n')
    await expectChange(managed('/a', args))
    expect(host.picture()).toEqual({ f: `644 ${BODY}` })
    expect(web.log).toEqual(['GET /a 200', 'GET /a 200'])
  },
)

test('with use_etag, downloads again only what changed', async () => {
  const { host, web, managed } = await setUp({ '/a': BODY })
  await expectChange(managed('/a', { use_etag: true }))
  expect(web.log).toEqual(['GET /a 200', 'GET /a 304', 'GET /a 304'])
  web.pages['/a'] = 'newer\n'
  await expectChange(managed('/a', { use_etag: true }))
  expect(host.picture()).toEqual({ f: '644 newer\n' })
})

test('with keep_source off, leaves nothing in the cache', async () => {
  const { managed, cached } = await setUp({ '/a': BODY })
  await expectChange(managed('/a', { source_hash: digest(BODY), keep_source: false }))
  await expectNoChange(managed('/a', { skip_verify: true, keep_source: false }))
  expect(cached()).toEqual([])
})

test('takes the first URL of a list that answers, with its own hash', async () => {
  const { host, web, managed } = await setUp({ '/b': '{{ 1 + 1 }}\n' })
  const source = [{ [`${web.url}/a`]: OTHER }, { [`${web.url}/b`]: digest('{{ 1 + 1 }}\n') }]
  await expectChange(managed('', { source, template: 'jinja' }))
  expect(host.picture()).toEqual({ f: '644 2\n' })
})

test("cp's functions share the cache with states, under the URL's own name however long it is", async () => {
  const long = `/${'x'.repeat(300)}.tar.gz`
  const { host, web, managed } = await setUp({ [long]: BODY })
  await expectChange(managed(long, { source_hash: digest(BODY) }))
  const { plain: copy } = await host.minion.run('cp.is_cached', [web.url + long])
  expect(copy).toMatch(/\/x+\.tar\.gz$/)
  expect((await host.minion.run('cp.cache_file', [web.url + long])).plain).toBe(copy)
  expect(readFileSync(copy, 'utf8')).toBe(BODY)
})

test.each([
  ['gzip', gzipSync(BODY)],
  ['deflate', deflateSync(BODY)],
  ['deflate', deflateRawSync(BODY)],
  ['GZIP, br', brotliCompressSync(gzipSync(BODY))],
  ['utf-8', BODY],
])('a response with the Content-Encoding %s is decoded', async (coding, sent) => {
  const { host, web, managed } = await setUp({ '/a': sent, '/b': sent }, {}, { 'content-encoding': coding })
  await expectChange(managed('/a', { skip_verify: true }))
  await expectChange(managed('/b', { name: '/ROOT/g', source_hash: digest(BODY) }))
  expect(host.picture()).toEqual({ f: `644 ${BODY}`, g: `644 ${BODY}` })
  expect((await host.minion.run('http.query', [`${web.url}/a`])).plain).toEqual({ body: BODY })
})

const PACKED = gzipSync(BODY)
test.each([
  ['its hash', '/a', PACKED, { source_hash: digest(PACKED) }],
  ['its name', '/a.tar.gz', PACKED, { skip_verify: true }],
  ['its name, though the server compressed it again', '/a.tgz', gzipSync(PACKED), { skip_verify: true }],
])('a file that is itself compressed stays so by %s', async (_how, path, sent, args) => {
  const { host, managed } = await setUp({ [path]: sent }, {}, { 'content-encoding': 'gzip' })
  await expectChange(managed(path, args))
  expect(readFileSync(join(host.root, 'f'))).toEqual(PACKED)
})

test.each([
  ['gzip', PACKED.subarray(0, -4), 'unexpected end'],
  ['zstd', BODY, 'Brine cannot decode'],
])('what cannot be decoded from %s is not written', async (coding, sent, message) => {
  const { host, web, managed } = await setUp({ '/a': sent }, {}, { 'content-encoding': coding })
  const { result, comment } = await managed('/a', { skip_verify: true }).apply({ test: false })
  expect([result, comment, host.picture()]).toEqual([false, expect.stringContaining(message), {}])
  expect((await host.minion.run('http.query', [`${web.url}/a`])).plain.error).toContain(message)
})
