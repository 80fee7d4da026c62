import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { request } from 'node:http'
import { createServer } from 'node:https'
import { pipeline } from 'node:stream'
import { selfSigned } from '../support/certificates.ts'

const PREFIX = '/brine'

/** A reverse proxy as docs/api.md asks for. It ends TLS, serves the API below a path, and gives each request to the next master. */
export async function startProxy(ports: readonly number[], folder: string) {
  const { cert, key } = selfSigned(folder)
  let turn = 0
  const server = createServer({ cert: readFileSync(cert), key: readFileSync(key) }, (asked, response) => {
    const { method, url } = asked
    if (!url.startsWith(`${PREFIX}/`)) return void response.writeHead(404).end()
    const headers = { ...asked.headers, 'x-forwarded-proto': 'https', 'x-forwarded-for': asked.socket.remoteAddress }
    const port = ports[turn++ % ports.length]
    const upstream = request({ host: '127.0.0.1', port, path: url.slice(PREFIX.length), method, headers, agent: false })
    upstream.on('response', (answer) =>
      pipeline(answer, response.writeHead(answer.statusCode, answer.headers), () => {}),
    )
    upstream.on('error', () =>
      response.headersSent ? response.destroy() : response.writeHead(502).end('<h1>Bad Gateway</h1>'),
    )
    response.on('close', () => upstream.destroy())
    asked.pipe(upstream)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return {
    address: `https://127.0.0.1:${server.address().port}${PREFIX}/console/`,
    close() {
      server.close()
      server.closeAllConnections()
    },
  }
}
