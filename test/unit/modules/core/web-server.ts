import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'

/** Answers with these statuses in turn, the last one for ever, and with the request itself as JSON. */
export async function echoServer(...statuses: number[]) {
  const requests = []
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request
    requests.push({ method, url, headers, body: await text(request) })
    response.writeHead(statuses[requests.length - 1] ?? statuses.at(-1), { 'content-type': 'application/json' })
    response.end(JSON.stringify(requests.at(-1)))
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  const close = () => new Promise((resolve) => server.close(resolve))
  onTestFinished(close)
  return { url: `http://127.0.0.1:${server.address().port}`, port: server.address().port, requests, close }
}
