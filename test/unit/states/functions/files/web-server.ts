import { createHash } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { onTestFinished } from 'vitest'

export const digest = (contents, algorithm = 'sha256') => createHash(algorithm).update(contents).digest('hex')

/** Serves `pages`, which a test may change, on loopback. `log` has one `METHOD PATH STATUS` for each request. */
export async function webServer(pages: Record<string, string | Uint8Array>, headers = {}) {
  const log: string[] = []
  const server = createServer((request, response) => {
    const page = pages[request.url]
    const etag = page === undefined ? '' : `"${digest(page)}"`
    const status = page === undefined ? 404 : request.headers['if-none-match'] === etag ? 304 : 200
    log.push(`${request.method} ${request.url} ${status}`)
    response.writeHead(status, { etag, ...headers }).end(status === 200 ? page : undefined)
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => void server.close())
  return { url: `http://127.0.0.1:${server.address().port}`, pages, log }
}
