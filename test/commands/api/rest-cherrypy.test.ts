import { once } from 'node:events'
import { get } from 'node:http'
import { expect, test } from 'vitest'
import { freePortPair } from '../../../scripts/fleet/ports.ts'
import { Client } from '../../support/api.ts'
import { startFleet } from '../../support/fleet.ts'

test("salt-api's settings place the API, and say who may reach it from where", async () => {
  const port = await freePortPair()
  const rest_cherrypy = {
    ...{ port, host: '127.0.0.1', disable_ssl: true, root_prefix: '/salt/' },
    authorized_ips: ['127.0.0.1', '127.0.0.2'],
    api_acl: { users: { ada: ['*'], '*': ['127.0.0.2'] } },
  }
  const { master } = await startFleet({ master: { rest_cherrypy, external_auth: { brine: { '*': ['test.ping'] } } } })
  const [ada, bob] = await Promise.all(['ada', 'bob'].map((name) => Client.of(name, master, port)))
  async function status({ token }: Client, localAddress: string, path = '/salt/v1/whoami') {
    const headers = { 'x-auth-token': token, 'x-forwarded-for': '127.0.0.2' }
    const [response] = await once(get({ host: '127.0.0.1', port, path, localAddress, headers }), 'response')
    return response.resume().statusCode
  }

  const addresses = ['127.0.0.1', '127.0.0.2', '127.0.0.3']
  expect(await Promise.all(addresses.map((address) => status(ada, address)))).toEqual([200, 200, 403])
  expect(await Promise.all(addresses.map((address) => status(bob, address)))).toEqual([401, 200, 403])
  const paths = ['/v1/whoami', '/saltv1/whoami', '/salt', '/salt/console/']
  expect(await Promise.all(paths.map((path) => status(ada, '127.0.0.1', path)))).toEqual([404, 404, 302, 200])
  expect(master.log).not.toMatch(/rest_cherrypy/)
})
