import { str } from '../../shared/data/values/repr.ts'
import { defineBackend } from '../api/backend.ts'
import type { Context } from '../api/context.ts'
import { ContainerWriter } from './container-writer.ts'
import { type EngineAddress, EngineApi, route } from './engine/api.ts'
import { RegistryCredentials } from './engine/credentials.ts'
import type { Fields, Volume } from './engine/shapes.ts'
import { ImageWriter } from './image-writer.ts'
import { NetworkWriter } from './network-writer.ts'
import { EngineReader } from './reader.ts'

export async function engineAddress(context: Context): Promise<EngineAddress> {
  const setting = async (name: string): Promise<string> => str((await context.call('config.option', [name])) ?? '')
  const version = await setting('docker.version')
  return {
    url: (await setting('docker.url')) || process.env.DOCKER_HOST || 'unix:///var/run/docker.sock',
    version: version === '' || version === 'auto' ? undefined : version,
  }
}

/** Docker, or another engine that serves its API. */
export const containerEngine = defineBackend((context) => {
  let connected: EngineApi | undefined
  /** A failure is not remembered, since a later state may start the engine. */
  async function api(): Promise<EngineApi> {
    connected ??= await EngineApi.connect(await engineAddress(context))
    return connected
  }
  const read = new EngineReader(api)
  const networks = new NetworkWriter(api)
  const write = {
    containers: new ContainerWriter(api, read, networks),
    images: new ImageWriter(api, read, new RegistryCredentials(context)),
    networks,
    volumes: {
      create: async (Name: string | undefined, Driver?: string, DriverOpts?: Fields) =>
        (await api()).json<Volume>('POST', '/volumes/create', { body: { Name, Driver, DriverOpts } }),
      remove: async (name: string) => void (await (await api()).bytes('DELETE', route`/volumes/${name}`)),
    },
    prune: async (kind: string, filters?: Fields) =>
      (await api()).json('POST', route`/${kind}/prune`, { query: { filters }, timeoutSeconds: 0 }),
  }
  return { read, write }
})

export type EngineWriter = ReturnType<typeof containerEngine.open>['write']
