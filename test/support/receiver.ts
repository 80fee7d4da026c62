import { once } from 'node:events'
import { createServer, type IncomingHttpHeaders, type RequestListener, type Server } from 'node:http'
import { json } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'

/** A webhook's far end, which ends with the current test. `answer` gives a status, or nothing so as to hang. */
export async function startReceiver(serve: (listener: RequestListener) => Server = createServer) {
  const receiver = {
    port: 0,
    answer: (_body): number | undefined => 200,
    taken: [] as { body: object; headers: IncomingHttpHeaders }[],
  }
  const server = serve(async (request, response) => {
    const body = await json(request).catch(() => undefined)
    const status = body && receiver.answer(body)
    if (status === 200) receiver.taken.push({ body, headers: request.headers })
    if (status !== undefined) response.writeHead(status, { location: '/elsewhere' }).end()
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  receiver.port = server.address().port
  return receiver
}
