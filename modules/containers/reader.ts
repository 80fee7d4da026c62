import { hasCode } from '../../shared/base/errors/brine-error.ts'
import { type ApiRequest, type EngineApi, route, splitOutput } from './engine/api.ts'
import {
  type Container,
  type Fields,
  type Image,
  type Json,
  type ListedContainer,
  type ListedImage,
  type Network,
  nameOf,
  type Volume,
} from './engine/shapes.ts'

export async function ifExists<T>(inspecting: Promise<T>): Promise<T | undefined> {
  try {
    return await inspecting
  } catch (error) {
    if (hasCode(error, 'not_found')) return undefined
    throw error
  }
}

/** Looks at a container engine. To inspect what it does not have throws `not_found`. */
export class EngineReader {
  constructor(private readonly api: () => Promise<EngineApi>) {}

  async isPodman(): Promise<boolean> {
    return (await this.api()).isPodman
  }

  async get<T extends Json = Fields>(path: string, request?: ApiRequest): Promise<T> {
    return (await this.api()).json<T>('GET', path, request)
  }

  container(name: string): Promise<Container> {
    return this.get(route`/containers/${name}/json`)
  }

  /** The engine also answers to the start of an id, so that `db` could find a container of any name. */
  async containerNamed(name: string): Promise<Container | undefined> {
    const found = await ifExists(this.container(name))
    return found && isMeant(name, nameOf(found), found.Id) ? found : undefined
  }

  containers(all: boolean, filters?: Fields): Promise<ListedContainer[]> {
    return this.get('/containers/json', { query: { all, filters } })
  }

  async logs(name: string, query: Fields = {}): Promise<string> {
    const request = { query: { stdout: true, stderr: true, ...query } }
    return splitOutput(await (await this.api()).bytes('GET', route`/containers/${name}/logs`, request)).both
  }

  image(name: string): Promise<Image> {
    return this.get(route`/images/${name}/json`)
  }

  /** As for containers, a name such as `db` must not find the image whose id happens to start with it. */
  async imageNamed(name: string): Promise<Image | undefined> {
    const found = await ifExists(this.image(name))
    if (found === undefined) return undefined
    const hasName = tagsOf(found).some((tag) => `/${tag}`.endsWith(`/${name}:latest`))
    return hasName || !isStartOfId(name, found.Id.replace(/^sha256:/, '')) ? found : undefined
  }

  images(all: boolean, filters?: Fields): Promise<ListedImage[]> {
    return this.get('/images/json', { query: { all, filters } })
  }

  async tags(): Promise<string[]> {
    return [...new Set((await this.images(false)).flatMap(tagsOf))].sort()
  }

  network(name: string): Promise<Network> {
    return this.get(route`/networks/${name}`)
  }

  async networkNamed(name: string): Promise<Network | undefined> {
    const found = await ifExists(this.network(name))
    return found && isMeant(name, found.Name, found.Id) ? found : undefined
  }

  /** Those that are stopped too, which the network itself does not list. */
  async containersOn(network: string): Promise<Container[]> {
    const listed = await this.containers(true, { network: [network] })
    const inspected = await Promise.all(listed.map(({ Id }) => ifExists(this.container(Id))))
    return inspected.flatMap((each) => (each?.NetworkSettings.Networks?.[network] === undefined ? [] : [each]))
  }

  volume(name: string): Promise<Volume> {
    return this.get(route`/volumes/${name}`)
  }

  /** Podman also answers to the start of a name. */
  async volumeNamed(name: string): Promise<Volume | undefined> {
    const found = await ifExists(this.volume(name))
    return found?.Name === name ? found : undefined
  }
}

function isMeant(written: string, name: string, id: string): boolean {
  return written.replace(/^\//, '') === name || !isStartOfId(written, id)
}

/** Whether it is the start of the id, and too short to have been meant as one. */
function isStartOfId(written: string, id: string): boolean {
  return id.startsWith(written) && written.length < 12
}

export function tagsOf({ RepoTags }: Pick<Image, 'RepoTags'>): string[] {
  return (RepoTags ?? []).filter((tag) => tag !== '<none>:<none>')
}
