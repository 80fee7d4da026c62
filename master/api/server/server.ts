import { once } from 'node:events'
import { createServer as createPlainServer, type RequestListener, type Server } from 'node:http'
import { createServer as createTlsServer } from 'node:https'
import type { AddressInfo } from 'node:net'
import { getRequestListener } from '@hono/node-server'
import { BrineError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { readCertificate } from '../../../shared/system/http/certificate.ts'
import type { RunnerCaller } from '../../automation/runner.ts'
import type { MasterOptions } from '../../core/config.ts'
import { HealthSamples } from '../views/health-samples.ts'
import { createApp } from './app.ts'

const MAX_CONNECTIONS = 2048
/** These bound how long a request may take to arrive, and not its answer. */
const TIMEOUTS = { headersTimeout: 20_000, requestTimeout: 60_000, keepAliveTimeout: 15_000, keepAlive: true }

export async function serveApi(own: RunnerCaller): Promise<void> {
  const { config, log } = own
  const { api_port: port, api_interface: host, api_ssl_crt } = config.options
  const samples = new HealthSamples()
  // Custom runners run in this process, and must find the platform's own Request and Response.
  const listener = getRequestListener(createApp(own, samples).fetch, { overrideGlobalObjects: false })
  const server = serverFor(config.options, listener)
  server.maxConnections = MAX_CONNECTIONS
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    throw new BrineError('failed', `${messageOf(error)}; check api_interface and api_port`)
  })
  server.on('error', (error) => log.error(`the API cannot accept a connection: ${messageOf(error)}`))
  void samples.collect(own)

  const { address, family } = server.address() as AddressInfo
  const url = `${api_ssl_crt === undefined ? 'http' : 'https'}://${family === 'IPv6' ? `[${address}]` : address}:${port}`
  log.info(`the API and the console are at ${url}, in process ${process.pid}`)
  if (api_ssl_crt === undefined && !/^(127\.|::1$)/.test(address))
    log.warning(`the API at ${url} has no TLS, so passwords cross the network as they are; set api_ssl_crt`)
}

function serverFor({ api_ssl_crt, api_ssl_key }: MasterOptions, listener: RequestListener): Server {
  const certificate = readCertificate('api_ssl', api_ssl_crt, api_ssl_key)
  return certificate === undefined
    ? createPlainServer(TIMEOUTS, listener)
    : createTlsServer({ ...TIMEOUTS, ...certificate }, listener)
}
