import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { freePortPair } from '../../../scripts/fleet/ports.ts'
import { until } from '../../../scripts/fleet/processes.ts'
import { httpRequest } from '../../../shared/system/http/client.ts'

export const ROOT_TOKEN = 'marker-root-token'

/** A real Vault on loopback, with TLS and all its data in memory. `secret/` is KV version 2, and `old/` version 1. */
export async function startVault() {
  const folder = mkdtempSync(join(tmpdir(), 'brine-vault-'))
  // It also takes the port above its own.
  const address = `127.0.0.1:${(await freePortPair()) - 1}`
  const flags = [`-dev-tls-cert-dir=${folder}`, `-dev-root-token-id=${ROOT_TOKEN}`, `-dev-listen-address=${address}`]
  const child = spawn('vault', ['server', '-dev-tls', '-dev-no-store-token', '-log-level=error', ...flags], {
    env: { PATH: process.env.PATH, HOME: folder },
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  await once(child, 'spawn')
  let printed = ''
  child.stdout.on('data', (chunk) => {
    printed += chunk
  })
  await until('Vault to start', async () => printed.includes('Root Token'))
  const server = { url: `https://${address}`, verify: join(folder, 'vault-ca.pem') }

  async function ask(method, path, body?) {
    const response = await httpRequest({
      url: `${server.url}/v1/${path}`,
      method,
      headers: [['x-vault-token', ROOT_TOKEN]],
      body: body && JSON.stringify(body),
      caBundle: server.verify,
    })
    if (response.status >= 300) throw new Error(`${path}: ${response.status} ${response.body}`)
    return response.body.length > 0 ? JSON.parse(response.body.toString()) : undefined
  }

  await ask('POST', 'sys/mounts/old', { type: 'kv', options: { version: '1' } })
  await ask('POST', 'sys/auth/approle', { type: 'approle' })
  return {
    server,
    ask,
    unsealKey: /Unseal Key: (\S+)/.exec(printed)[1],
    policy: (name, paths: Record<string, string[]>) => {
      const path = Object.fromEntries(Object.entries(paths).map(([each, capabilities]) => [each, { capabilities }]))
      return ask('PUT', `sys/policies/acl/${name}`, { policy: JSON.stringify({ path }) })
    },
    /** The `auth` of a configuration that logs in to a new role. */
    async appRole(name, settings) {
      await ask('POST', `auth/approle/role/${name}`, settings)
      const { role_id } = (await ask('GET', `auth/approle/role/${name}/role-id`)).data
      const { secret_id } = (await ask('POST', `auth/approle/role/${name}/secret-id`)).data
      return { method: 'approle', role_id, secret_id }
    },
    async stop() {
      child.kill('SIGKILL')
      await once(child, 'exit')
      rmSync(folder, { recursive: true, force: true })
    },
  }
}
