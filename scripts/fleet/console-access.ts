import type { Plain } from '../../shared/data/values/convert.ts'
import type { Master } from './fleet.ts'
import { freePortPair } from './ports.ts'
import { until } from './processes.ts'

export const ALL_PERMISSIONS = ['.*', '@runner', '@wheel', '@jobs']

/** Makes a master serve the console on loopback from its next start, and gives the console's address. */
export async function configureConsole(master: Master, permissions: Readonly<Record<string, Plain>>): Promise<string> {
  const port = await freePortPair()
  master.configure({
    api_port: port,
    netapi_enable_clients: ['local', 'local_async', 'runner', 'wheel'],
    external_auth: { brine: permissions },
  })
  return `http://127.0.0.1:${port}/console/`
}

export async function consoleIsReady(address: string): Promise<void> {
  await until('the API to be ready', () =>
    fetch(new URL('/readyz', address)).then(
      ({ ok }) => ok,
      () => false,
    ),
  )
}

/** Gives the password that the master made up for the user. */
export async function addUser(master: Master, name: string): Promise<string> {
  const { status, stdout, stderr } = await master.run('api.add_user', name, '--out=json')
  if (status !== 0) throw new Error(stdout + stderr)
  return JSON.parse(stdout).password
}
