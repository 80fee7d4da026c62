import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { chmodSync, readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { createServer as createTlsServer } from 'node:https'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { freePortPair } from '../../scripts/fleet/ports.ts'
import { until } from '../../scripts/fleet/processes.ts'
import { acceptsConnections } from '../../shared/system/network/accepts-connections.ts'
import { selfSigned } from '../support/certificates.ts'
import { localMinion } from '../support/local.ts'
import { scratch } from '../support/scratch.ts'
import { digest } from '../unit/states/functions/files/web-server.ts'

/** The proxy calls from this address, and a direct request comes from 127.0.0.1. */
const PROXY = '127.0.0.2'

async function startProxy() {
  const port = await freePortPair()
  const folder = scratch({ conf: `Listen 127.0.0.1\nPort ${port}\nBind ${PROXY}\nBasicAuth me hunter2\nTimeout 60\n` })
  const proxy = spawn('tinyproxy', ['-d', '-c', join(folder, 'conf')], { stdio: 'ignore' })
  await once(proxy, 'spawn')
  onTestFinished(() => void proxy.kill('SIGKILL'))
  await until('tinyproxy', () => acceptsConnections('127.0.0.1', port, 1000))
  return { proxy_host: '127.0.0.1', proxy_port: port, proxy_username: 'me', proxy_password: 'hunter2' }
}

/** It answers with the caller's address. */
async function startServer(tls?: { cert: string; key: string }) {
  const seen = []
  const handler = ({ url, headers, socket }, response) => {
    seen.push({ from: socket.remoteAddress, headers })
    const location = new URL(url, 'http://any').searchParams.get('to')
    if (location) response.writeHead(302, { location }).end()
    else if (url === '/pillar') response.end(JSON.stringify({ from: socket.remoteAddress }))
    else response.end(url === '/sums' ? digest(PROXY) : socket.remoteAddress)
  }
  const server = tls
    ? createTlsServer({ cert: readFileSync(tls.cert), key: readFileSync(tls.key) }, handler)
    : createServer(handler)
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  return { url: `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}`, seen }
}

test.each(['http', 'https'])(
  'every %s request goes through the proxy, whose password no server sees',
  async (scheme) => {
    const tls = scheme === 'https' ? selfSigned() : undefined
    const { url, seen } = await startServer(tls)
    const minion = localMinion({ config: await startProxy() })
    const trust = { ...(tls && { ca_bundle: tls.cert }) }
    expect((await minion.run('http.query', [url], { method: 'POST', data: 'x', ...trust })).plain).toEqual({
      body: PROXY,
    })
    expect((await minion.run('state.single', ['http.query', url], { match: PROXY, ...trust })).retcode).toBe(0)
    const name = join(minion.root, 'fetched')
    await minion.run('state.single', ['file.managed', name], {
      source: [`${url}/a`, `${url}/b`],
      source_hash: `${url}/sums`,
      verify_ssl: false,
    })
    expect(readFileSync(name, 'utf8')).toBe(PROXY)
    expect(new Set(seen.map(({ from }) => from))).toEqual(new Set([PROXY]))
    expect(new Set(seen.map(({ headers }) => `${scheme}://${headers.host}`))).toEqual(new Set([url]))
    expect(JSON.stringify(seen)).not.toMatch(/authorization/)
  },
)

test("so do cp's functions, external pillars and pip", async () => {
  const { url, seen } = await startServer()
  const config = await startProxy()
  const minion = localMinion({ config })
  expect((await minion.run('cp.get_file_str', [url])).plain).toBe(PROXY)
  const withPillar = localMinion({ config: { ...config, ext_pillar: [{ http_json: { url: `${url}/pillar` } }] } })
  expect((await withPillar.run('pillar.items')).plain).toEqual({ from: PROXY })
  const pip = join(scratch({ pip: '#!/bin/sh\necho "$https_proxy" >"$0.saw"; echo "[]"\n' }), 'pip')
  chmodSync(pip, 0o755)
  await minion.run('pip.list', [], { bin_env: pip })
  expect(readFileSync(`${pip}.saw`, 'utf8')).toBe(`http://me:hunter2@127.0.0.1:${config.proxy_port}\n`)
  expect(new Set(seen.map(({ from }) => from))).toEqual(new Set([PROXY]))
})

test('no_proxy is asked anew after each redirect', async () => {
  const { url, seen } = await startServer()
  const minion = localMinion({ config: { ...(await startProxy()), no_proxy: ['LocalHost'] } })
  const direct = url.replace('127.0.0.1', 'localhost')
  await minion.run('http.query', [`${url}/?to=${encodeURIComponent(`${direct}/?to=${url}`)}`])
  expect(seen.map(({ from }) => from)).toEqual([PROXY, '127.0.0.1', PROXY])
  expect(JSON.stringify(seen)).not.toMatch(/authorization/)
})

test('a certificate is checked through the tunnel, and a proxy that refuses or is down is not gone around', async () => {
  const [secure, plain] = [await startServer(selfSigned()), await startServer()]
  const config = await startProxy()
  const errorOf = async (url, changes = {}) =>
    (await localMinion({ config: { ...config, ...changes } }).run('http.query', [url])).plain.error
  expect(await errorOf(secure.url)).toContain('self-signed certificate')
  for (const { url } of [secure, plain]) {
    expect(await errorOf(url, { proxy_username: '' })).toContain("status 407. Check 'proxy_username'")
    expect(await errorOf(url, { proxy_port: config.proxy_port + 1 })).toContain('ECONNREFUSED')
  }
  expect([...secure.seen, ...plain.seen]).toEqual([])
})

test.each([
  [{ proxy_host: '127.0.0.1' }, "'proxy_port' must be too"],
  [{ proxy_host: 'http://127.0.0.1', proxy_port: 1 }, 'with no scheme or port'],
])('%j is an error', async (config, message) => {
  const { url, seen } = await startServer()
  const { plain } = await localMinion({ config }).run('state.single', ['http.query', url], { status: 200 })
  expect([Object.values(plain)[0].comment, seen]).toEqual([expect.stringContaining(message), []])
})
