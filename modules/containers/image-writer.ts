import { createReadStream, statSync } from 'node:fs'
import { isAbsolute, relative } from 'node:path'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { type EngineApi, route } from './engine/api.ts'
import type { RegistryCredentials } from './engine/credentials.ts'
import { registryOf, splitReference } from './engine/references.ts'
import { type Fields, type ProgressMessage, shortId } from './engine/shapes.ts'
import { type EngineReader, tagsOf } from './reader.ts'

export interface Build {
  /** A folder, or a URL that the engine fetches. */
  readonly path: string
  readonly reference?: string
  readonly dockerfile?: string
  readonly cache: boolean
  readonly rm: boolean
  readonly buildargs?: Fields
}

/** Salt's name for each list of layers, and what the engine says of a layer in it. */
const LAYER_STATUSES = {
  Already_Pulled: /^Already exists/,
  Pulled: /^(Pull|Download) complete/,
  Already_Pushed: /^(Layer already exists|Mounted from)/,
  Pushed: /^Pushed/,
}

export class ImageWriter {
  constructor(
    private readonly api: () => Promise<EngineApi>,
    private readonly read: EngineReader,
    private readonly credentials: RegistryCredentials,
  ) {}

  async pull(reference: string, timeoutSeconds?: number, platform?: string): Promise<Fields> {
    const { repository, tag } = splitReference(reference)
    const headers = await this.credentials.headerFor(registryOf(reference))
    const request = { query: { fromImage: repository, tag, platform }, headers, timeoutSeconds }
    return timed(`pull ${reference}`, async () =>
      transferOf(await (await this.api()).progress('/images/create', request)),
    )
  }

  /** Gives what the pull reported, if there was one. */
  async pullIfMissing(reference: string, timeoutSeconds?: number, platform?: string): Promise<Fields | undefined> {
    return (await this.read.imageNamed(reference)) ? undefined : this.pull(reference, timeoutSeconds, platform)
  }

  async push(reference: string, timeoutSeconds?: number): Promise<Fields> {
    const { repository, tag } = splitReference(reference)
    const headers = await this.credentials.headerFor(registryOf(reference))
    // As in Salt, a bare repository stands for all its tags.
    const request = { query: { tag: repository === reference ? undefined : tag }, headers, timeoutSeconds }
    const path = route`/images/${repository}/push`
    return timed(`push ${reference}`, async () => transferOf(await (await this.api()).progress(path, request)))
  }

  /** Loads what `docker save` wrote. `reference` then names the image, even if the engine had it already. */
  load(file: string, reference?: string): Promise<Fields> {
    return timed('load the image', async () => {
      const before = new Set((await this.read.images(true)).map(({ Id }) => Id))
      const request = { query: { quiet: true }, body: createReadStream(file), timeoutSeconds: 0 }
      const said = (await (await this.api()).progress('/images/load', request)).map(({ stream }) => stream).join('\n')
      const Layers = (await this.read.images(true)).filter(({ Id }) => !before.has(Id)).map(({ Id }) => shortId(Id))
      if (reference === undefined) return { Layers }
      const names = [...said.matchAll(/^Loaded image(?: ID|\(s\))?: (.+)$/gm)].flatMap(([, list = '']) =>
        list.split(','),
      )
      const [id, ...others] = new Set(await Promise.all(names.map(async (name) => (await this.read.image(name)).Id)))
      if (id === undefined || others.length > 0)
        throw new BrineError('failed', `the archive must hold one image, to be tagged as ${reference}`)
      await this.tag(id, reference)
      return { Layers, Image: reference }
    })
  }

  /** Makes an image of one layer from an archive of a file system. */
  import(file: string, reference: string): Promise<Fields> {
    return timed(`import ${reference}`, async () => {
      const request = { query: { fromSrc: '-', repo: reference }, body: createReadStream(file), timeoutSeconds: 0 }
      await (await this.api()).progress('/images/create', request)
      return { Image: reference, Id: (await this.read.image(reference)).Id }
    })
  }

  build({ path, reference, dockerfile = 'Dockerfile', cache, rm, buildargs }: Build): Promise<Fields> {
    return timed(`build ${reference ?? 'the image'}`, async () => {
      const isRemote = /^(https?:\/\/|git:\/\/|git@|github\.com\/)/.test(path)
      const within = isAbsolute(dockerfile) && !isRemote ? relative(path, dockerfile) : dockerfile
      if (!isRemote && !statSync(path, { throwIfNoEntry: false })?.isDirectory())
        throw new BrineError('not_found', `${path} is not a folder`)
      if (within.startsWith('../')) throw new BrineError('invalid', `the Dockerfile must be within ${path}`)
      const api = await this.api()
      const messages = await api.progress('/build', {
        query: {
          t: reference,
          dockerfile: within,
          nocache: !cache,
          rm,
          buildargs,
          remote: isRemote ? path : undefined,
        },
        headers: await this.credentials.headerForAll(),
        body: isRemote ? undefined : (await import('./engine/build-context.ts')).buildContext(path, within),
        timeoutSeconds: 0,
      })
      const id = messages.findLast(({ aux }) => aux?.ID)?.aux?.ID
      if (id === undefined) throw new BrineError('failed', 'the engine named no image')
      return { Id: shortId(id), Image: tagsOf(await this.read.image(id)) }
    })
  }

  async tag(image: string, reference: string): Promise<void> {
    const { repository: repo, tag } = splitReference(reference)
    await (await this.api()).bytes('POST', route`/images/${image}/tag`, { query: { repo, tag } })
  }

  /** Removes by name, so an image that has other tags keeps those. One that cannot go does not stop the rest. */
  async remove(names: readonly string[], { force = false, prune = true } = {}) {
    const idsNow = async () => (await this.read.images(true)).map(({ Id }) => Id)
    const [ids, tags] = [await idsNow(), await this.read.tags()]
    const errors: string[] = []
    for (const name of names) {
      await (await this.api())
        .bytes('DELETE', route`/images/${name}`, { query: { force, noprune: !prune } })
        .catch((error: unknown) => (error instanceof BrineError ? errors.push(error.message) : Promise.reject(error)))
    }
    const [idsLeft, tagsLeft] = [new Set(await idsNow()), new Set(await this.read.tags())]
    return {
      Layers: ids.filter((id) => !idsLeft.has(id)),
      Tags: tags.filter((tag) => !tagsLeft.has(tag)),
      retcode: errors.length > 0 ? 1 : 0,
      Errors: errors.length > 0 ? errors : undefined,
    }
  }
}

async function timed(act: string, work: () => Promise<Fields>): Promise<Fields> {
  const startedAt = performance.now()
  try {
    return { ...(await work()), Time_Elapsed: (performance.now() - startedAt) / 1000 }
  } catch (error) {
    throw error instanceof BrineError ? new BrineError('failed', `Failed to ${act}: ${error.message}`) : error
  }
}

function transferOf(messages: readonly ProgressMessage[]): Fields {
  const lists = Object.entries(LAYER_STATUSES).flatMap(([name, pattern]) => {
    const ids = new Set(messages.flatMap(({ id, status = '' }) => (id && pattern.test(status) ? [id] : [])))
    return ids.size > 0 ? [[name, [...ids]]] : []
  })
  return {
    Layers: lists.length > 0 ? Object.fromEntries(lists) : undefined,
    Status: messages.findLast(({ status }) => status?.startsWith('Status: '))?.status?.slice('Status: '.length),
    retcode: 0,
  }
}
