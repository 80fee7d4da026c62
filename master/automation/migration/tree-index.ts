import { remember } from '../../../shared/base/collections/remember.ts'
import type { FileSource } from '../../../shared/system/files/file-source.ts'
import { type Mention, mentionsIn } from '../../../states/lint/mentions.ts'

export interface TreeFile {
  readonly path: string
  readonly saltenv: string
  /** Where an operator would edit it. */
  readonly file: string
  readonly text: string
  readonly mentions: readonly Mention[]
}

/** The files of a state or pillar tree, each read and scanned once however many minions use it. */
export class TreeIndex {
  readonly #files = new Map<string, Promise<TreeFile | undefined>>()

  /** A file from git has its copy in `scratch`, and is therefore named by its URL. */
  constructor(
    readonly source: FileSource,
    private readonly scratch: string,
  ) {}

  get(path: string, saltenv: string): Promise<TreeFile | undefined> {
    return remember(this.#files, `${saltenv}:${path}`, async () => {
      const contents = await this.source.read(path, saltenv)
      if (contents === undefined) return undefined
      const text = new TextDecoder().decode(contents)
      const local = await this.source.localPath(path, saltenv)
      const url = `salt://${path}${saltenv === 'base' ? '' : `?saltenv=${saltenv}`}`
      const file = local === undefined || local.startsWith(`${this.scratch}/`) ? url : local
      return { path, saltenv, file, text, mentions: mentionsIn(path, text) }
    })
  }

  async sls(name: string, saltenv: string): Promise<TreeFile | undefined> {
    const stem = name.split('.').filter(Boolean).join('/')
    return (await this.get(`${stem}.sls`, saltenv)) ?? this.get(`${stem}/init.sls`, saltenv)
  }

  /** Every SLS and every template that an SLS might import. */
  async all(): Promise<TreeFile[]> {
    const found: TreeFile[] = []
    for (const saltenv of await this.source.environments()) {
      for (const path of (await this.source.list(saltenv)).files) {
        const file = /\.(sls|jinja|j2)$/.test(path) ? await this.get(path, saltenv) : undefined
        if (file !== undefined) found.push(file)
      }
    }
    return found
  }

  /** A file, and all that its text includes, for one that did not render. */
  async withIncludes(first: TreeFile): Promise<TreeFile[]> {
    const found = new Set([first])
    for (const { path, saltenv, mentions } of found) {
      for (const { name } of mentions.filter(({ kind }) => kind === 'include')) {
        const levels = name.search(/[^.]|$/)
        const parents = levels === 0 ? [] : path.split('/').slice(0, -levels)
        const included = await this.sls([...parents, name].join('.'), saltenv)
        if (included !== undefined) found.add(included)
      }
    }
    return [...found]
  }
}
