import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer as createPlainServer, type RequestListener, type Server } from 'node:http'
import { createServer as createTlsServer } from 'node:https'
import type { AddressInfo } from 'node:net'
import { getRequestListener } from '@hono/node-server'
import { BrineError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { readCertificate } from '../../../shared/system/http/certificate.ts'
import type { RunnerCaller } from '../../automation/runner.ts'
import { servesCommands } from '../../control/access/external-auth.ts'
import type { MasterOptions } from '../../core/config.ts'
import type { Problem } from '../shapes.ts'
import { serveCommands } from '../sign-in/command-socket.ts'
import { Sessions } from '../sign-in/sessions.ts'
import { HealthSamples } from '../views/health-samples.ts'
import { createApp } from './app.ts'

const MAX_CONNECTIONS = 2048
/** These bound how long a request may take to arrive, and not its answer. */
const TIMEOUTS = { headersTimeout: 20_000, requestTimeout: 60_000, keepAliveTimeout: 15_000, keepAlive: true }

export async function serveApi(own: RunnerCaller): Promise<void> {
  const { options } = own.config
  const sessions = new Sessions(own)
  await sessions.backEnds.open()
  if (servesCommands(options)) await serveCommands(own, sessions)
  if (options.api_port !== undefined) await serveHttp(own, sessions)
}

async function serveHttp(own: RunnerCaller, sessions: Sessions): Promise<void> {
  const { config, log } = own
  const { api_port: port, api_interface: host, api_ssl_crt, api_root_prefix: prefix } = config.options
  const samples = new HealthSamples()
  // Custom runners run in this process, and must find the platform's own Request and Response.
  const listener = getRequestListener(createApp(own, samples, sessions).fetch, { overrideGlobalObjects: false })
  const server = serverFor(config.options, prefix === '' ? listener : below(prefix, listener))
  server.maxConnections = MAX_CONNECTIONS
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    const advice = config.options.rest_cherrypy === undefined ? '' : ', or rest_cherrypy, and that salt-api is stopped'
    throw new BrineError('failed', `${messageOf(error)}; check api_interface and api_port${advice}`)
  })
  server.on('error', (error) => log.error(`the API cannot accept a connection: ${messageOf(error)}`))
  void samples.collect(own)

  const { address, family } = server.address() as AddressInfo
  const url = `${api_ssl_crt === undefined ? 'http' : 'https'}://${family === 'IPv6' ? `[${address}]` : address}:${port}${prefix}`
  log.info(`the API and the console are at ${url}, in process ${process.pid}`)
  if (api_ssl_crt === undefined && !/^(127\.|::1$)/.test(address))
    log.warning(`the API at ${url} has no TLS, so passwords cross the network as they are; set api_ssl_crt`)
}

/** Takes the prefix off each path, so that no route, and no check of a path, need know of it. */
function below(prefix: string, listener: RequestListener): RequestListener {
  return (request, response) => {
    const rest = request.url?.startsWith(prefix) ? request.url.slice(prefix.length) : undefined
    // The console's links are relative.
    if (rest === '' && request.method === 'GET') return void response.writeHead(302, { location: `${prefix}/` }).end()
    if (rest === undefined || !/^($|[/?])/.test(rest)) {
      const problem: Problem = { status: 404, error: `the API is below ${prefix}/` }
      return void response.writeHead(404, { 'content-type': 'application/json' }).end(JSON.stringify(problem))
    }
    request.url = rest.startsWith('/') ? rest : `/${rest}`
    listener(request, response)
  }
}

function serverFor({ api_ssl_crt, api_ssl_key, api_ssl_chain }: MasterOptions, listener: RequestListener): Server {
  const certificate = readCertificate('api_ssl', api_ssl_crt, api_ssl_key)
  if (certificate === undefined) {
    if (api_ssl_chain !== undefined) throw new BrineError('invalid', "option 'api_ssl_chain' needs 'api_ssl_crt'")
    return createPlainServer(TIMEOUTS, listener)
  }
  const chain = api_ssl_chain === undefined ? '' : readFileSync(api_ssl_chain, 'latin1')
  return createTlsServer({ ...TIMEOUTS, key: certificate.key, cert: `${certificate.cert}\n${chain}` }, listener)
}
