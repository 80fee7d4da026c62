import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Client } from 'undici'
import { until } from '../../../scripts/fleet/processes.ts'

export const REGISTRY = '127.0.0.1:5000'

/** A real Podman, with no way out of its namespaces. `rootfs` is an archive of BusyBox. */
export async function startEngine() {
  const folder = mkdtempSync(join(tmpdir(), 'brine-engine-'))
  const namespaces = ['--mount', '--net', '--pid', '--fork', '--mount-proc', '--kill-child']
  const child = spawn('unshare', [...namespaces, 'bash', join(import.meta.dirname, 'engine.sh'), folder], {
    stdio: ['pipe', 'inherit', 'inherit'],
  })
  const ended = once(child, 'exit')
  const bin = join(folder, 'rootfs/bin')
  mkdirSync(bin, { recursive: true })
  copyFileSync('/bin/busybox', join(bin, 'busybox'))
  for (const name of ['sh', 'sleep', 'echo', 'cat', 'ls']) symlinkSync('busybox', join(bin, name))
  const rootfs = join(folder, 'rootfs.tar')
  execFileSync('tar', ['-C', join(folder, 'rootfs'), '-cf', rootfs, '.'])

  const socketPath = join(folder, 'socket')
  await until('Podman to listen', async () => existsSync(socketPath))
  const client = new Client('http://engine', { socketPath })
  /** Asks the engine without Brine's help. */
  const ask = async (path, method = 'GET', body?) =>
    (
      await client.request({
        path,
        method,
        body: body && JSON.stringify(body),
        headers: { 'content-type': 'application/json' },
      })
    ).body
  const get = async (path) => (await ask(path)).json()

  return {
    url: `unix://${socketPath}`,
    rootfs,
    ask,
    get,
    async snapshot() {
      const containers = await get('/containers/json?all=true')
      const networks = (container) =>
        Object.entries(container.NetworkSettings?.Networks ?? {}).map(([name, { Aliases, IPAddress }]) => [
          name,
          Aliases,
          IPAddress,
        ])
      return [
        ...containers.map((each) => [each.Id, each.Names, each.State, networks(each)]),
        ...(await get('/images/json')).map(({ Id, RepoTags }) => [Id, RepoTags]),
        ...(await get('/networks')).map(({ Name, IPAM, Labels }) => [Name, IPAM, Labels]),
        ...(await get('/volumes')).Volumes.map(({ Name }) => Name),
      ]
        .map((each) => JSON.stringify(each))
        .sort()
    },
    async stop() {
      await client.close()
      child.stdin.end()
      await ended
      rmSync(folder, { recursive: true, force: true })
    },
  }
}
