import { type EngineApi, route } from './engine/api.ts'
import type { Endpoint, Fields } from './engine/shapes.ts'
import type { NetworkSpec } from './options/network.ts'

export class NetworkWriter {
  constructor(private readonly api: () => Promise<EngineApi>) {}

  async create(Name: string, spec: NetworkSpec): Promise<Fields> {
    return (await this.api()).json('POST', '/networks/create', { body: { ...spec, Name, CheckDuplicate: true } })
  }

  async remove(network: string): Promise<void> {
    await (await this.api()).bytes('DELETE', route`/networks/${network}`)
  }

  async connect(Container: string, network: string, EndpointConfig: Endpoint = {}): Promise<void> {
    await (await this.api()).bytes('POST', route`/networks/${network}/connect`, { body: { Container, EndpointConfig } })
  }

  async disconnect(Container: string, network: string): Promise<void> {
    await (await this.api()).bytes('POST', route`/networks/${network}/disconnect`, { body: { Container } })
  }
}
