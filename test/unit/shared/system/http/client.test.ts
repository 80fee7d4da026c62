import { once } from 'node:events'
import { existsSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { createServer as createTcpServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { gzipSync } from 'node:zlib'
import { describe, expect, onTestFinished, test } from 'vitest'
import { httpDownload, httpRequest } from '../../../../../shared/system/http/client.ts'
import { runProgram } from '../../../../../shared/system/process/run-program.ts'

async function serve(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => {
    server.close()
    server.closeAllConnections()
  })
  return `http://127.0.0.1:${server.address().port}`
}

async function echo(request, response) {
  response.end(JSON.stringify({ method: request.method, headers: request.headers, body: await text(request) }))
}

const redirectTo = (location, status) => (request, response) =>
  request.url === '/echo' ? echo(request, response) : response.writeHead(status, { location }).end()

const seenBy = async (request) => JSON.parse((await httpRequest(request)).body.toString())

function target() {
  const folder = mkdtempSync(join(tmpdir(), 'brine-http-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  return join(folder, 'file')
}

describe('requests', () => {
  test('send the method, headers, body and basic authentication', async () => {
    const auth = { username: 'u', password: 'p' }
    expect(
      await seenBy({ url: await serve(echo), method: 'delete', headers: [['X-A', '1']], body: 'é', auth }),
    ).toMatchObject({
      method: 'DELETE',
      headers: { 'x-a': '1', authorization: 'Basic dTpw' },
      body: 'é',
    })
  })

  test('take credentials from the URL', async () => {
    const url = (await serve(echo)).replace('//', '//u:p%40ss@')
    expect((await seenBy({ url })).headers.authorization).toBe(`Basic ${btoa('u:p@ss')}`)
  })

  test('send a body whole, whatever the headers say of how it is sent', async () => {
    const headers = Object.entries({ Expect: '', 'Content-Length': '1', 'Transfer-Encoding': 'chunked' })
    expect((await seenBy({ url: await serve(echo), method: 'POST', headers, body: 'data' })).body).toBe('data')
  })

  test.each([
    ['HEAD', 200],
    ['GET', 304],
  ])('expect no body for a %s answered with %i and a length', async (method, status) => {
    const url = await serve((_, response) => response.writeHead(status, { 'content-length': 11 }).end())
    expect(await httpRequest({ url, method }, 10)).toMatchObject({ status, body: Buffer.alloc(0) })
  })

  test('time out on a TLS handshake that gets no answer, and close the connection', async () => {
    const closings = []
    const server = createTcpServer((socket) => closings.push(once(socket.resume(), 'close'))).listen(0, '127.0.0.1')
    await once(server, 'listening')
    onTestFinished(() => void server.close())
    const url = `https://127.0.0.1:${server.address().port}`
    await expect(httpRequest({ url, idleTimeoutMs: 50 })).rejects.toThrow('no answer for 0.05 s')
    await expect(httpRequest({ url, timeoutMs: 50 })).rejects.toThrow('timed out after 0.05 s')
    await Promise.all(closings)
  })

  test("fail when the server closes at once, even if it is a process's first", async () => {
    const server = createTcpServer((socket) => socket.resume().end()).listen(0, '127.0.0.1')
    await once(server, 'listening')
    onTestFinished(() => void server.close())
    const url = `http://127.0.0.1:${server.address().port}/`
    const script = `import('./shared/system/http/client.ts').then((client) => client.httpRequest({ url: '${url}' }))`
    const { stderr } = await runProgram([process.execPath, '--import', 'tsx', '-e', script])
    expect(String(stderr)).toContain(`BrineError: ${url}: socket hang up`)
  })

  test('refuse a body past the limit, whether or not its length is announced', async () => {
    const announced = await serve((_, response) => response.end('x'.repeat(11)))
    const endless = await serve((_, response) => response.write('x'.repeat(11)))
    for (const url of [announced, endless])
      await expect(httpRequest({ url }, 10)).rejects.toThrow('larger than 10 bytes')
  })

  test('time out on a silent server and on a body that never ends', async () => {
    const silent = await serve(() => {})
    const stalled = await serve((_, response) => response.write('x'))
    for (const url of [silent, stalled]) {
      await expect(httpRequest({ url, timeoutMs: 50 })).rejects.toThrow('timed out after 0.05 s')
      await expect(httpRequest({ url, idleTimeoutMs: 50 })).rejects.toThrow('no answer for 0.05 s')
    }
  })

  test('keep credentials and the query out of errors', async () => {
    const origin = await serve((request) => request.destroy())
    await expect(httpRequest({ url: `${origin.replace('//', '//u:secret@')}/a?token=secret` })).rejects.toThrow(
      new RegExp(`^${origin}/a: socket hang up$`),
    )
    for (const url of ['http://u:secret@', 'u:secret@host/path'])
      await expect(httpRequest({ url })).rejects.toThrow(/^got a [^@]*where http:\/\/ or https:\/\/ is needed$/)
  })
})

describe('redirects', () => {
  const secrets = { headers: [['X-Token', 't']], auth: { username: 'u', password: 'p' } }

  test('keep credentials within an origin, and drop them on leaving it', async () => {
    const same = await seenBy({ url: await serve(redirectTo('/echo', 302)), ...secrets })
    expect(same.headers).toMatchObject({ 'x-token': 't', authorization: 'Basic dTpw' })
    const other = await seenBy({ url: await serve(redirectTo(await serve(echo), 302)), ...secrets })
    expect(Object.keys(other.headers).sort()).toEqual(['connection', 'host', 'user-agent'])
  })

  test.each([
    [302, 'GET', ''],
    [303, 'GET', ''],
    [307, 'POST', 'data'],
  ])('turn a POST answered with %i into a %s', async (status, method, body) => {
    const url = await serve(redirectTo('/echo', status))
    expect(await seenBy({ url, method: 'POST', body: 'data' })).toMatchObject({ method, body })
  })

  test('end at a loop or another scheme', async () => {
    await expect(httpRequest({ url: await serve(redirectTo('/', 302)) })).rejects.toThrow('more than 10 redirects')
    await expect(httpRequest({ url: await serve(redirectTo('file:///x', 302)) })).rejects.toThrow("scheme 'file:'")
  })
})

describe('downloads', () => {
  test('write a private file', async () => {
    const path = target()
    await httpDownload({ url: await serve((_, response) => response.end('contents')) }, path)
    expect(readFileSync(path, 'utf8')).toBe('contents')
    expect(statSync(path).mode & 0o777).toBe(0o600)
  })

  test('leave no file after a bad status or a cut connection', async () => {
    const path = target()
    const missing = await serve((_, response) => response.writeHead(404).end('no'))
    await expect(httpDownload({ url: missing }, path)).rejects.toThrow('HTTP status 404')
    const cut = await serve((_, response) =>
      response.writeHead(200, { 'content-length': 9 }).write('x', () => response.destroy()),
    )
    await expect(httpDownload({ url: cut }, path)).rejects.toThrow('closed before the response was complete')
    expect(existsSync(path)).toBe(false)
  })

  test('never replace a file', async () => {
    const path = target()
    writeFileSync(path, 'mine')
    await expect(httpDownload({ url: await serve(echo) }, path)).rejects.toThrow('EEXIST')
    expect(readFileSync(path, 'utf8')).toBe('mine')
  })
})

test('the limit on a response counts what it decompresses to', async () => {
  const url = await serve((_request, response) =>
    response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(Buffer.alloc(1e6))),
  )
  await expect(httpRequest({ url }, 10_000)).rejects.toThrow('larger than 10000 bytes')
})
