import { posix } from 'node:path'
import { isTruthy } from '../../../data/values/compare.ts'
import { Dict } from '../../../data/values/dict.ts'
import type { TemplateSource } from '../../jinja/runtime/environment.ts'
import type { RenderScope } from '../../scope.ts'
import { decodeSource } from '../../source-text.ts'
import { templateVariables } from '../../variables.ts'

/** Finds what one render imports and includes. */
export class TemplateLoader {
  readonly #loaded = new Map<string, TemplateSource>()

  /**
   * `./` and `../` start from `folder`. As in Salt, that is not the importer's folder: it is the first template's,
   * until a file is loaded by its full path, and from then on that file's.
   */
  constructor(
    private readonly scope: RenderScope,
    private readonly saltenv: string,
    private folder: string,
  ) {}

  async load(name: string): Promise<TemplateSource | undefined> {
    const relative = /^\.\.?\//.test(name)
    const file = relative ? posix.join(this.folder, name) : posix.normalize(name)
    if (file.startsWith('../')) return undefined
    // Salt knows a template by its name as written, so `./map.jinja` and `app/map.jinja` share no variables.
    const identity = `${name}\0${file}`
    const known = this.#loaded.get(identity)
    if (known !== undefined) return known
    // Salt moves even if the file turns out to be missing.
    if (!relative) this.folder = posix.dirname(file)
    const globals = templateVariables(name, this.folder)
    const bytes = await (posix.isAbsolute(file) ? this.#readFromHost(file) : this.scope.files.read(file, this.saltenv))
    if (bytes === undefined) return undefined
    const source = { file, identity, text: decodeSource(bytes, file), globals }
    this.#loaded.set(identity, source)
    return source
  }

  /** Only on a minion. On the master, a name that is made of a grain would let a minion choose any of its files. */
  async #readFromHost(path: string): Promise<Uint8Array | undefined> {
    const { opts, functions } = this.scope
    if (opts.get('__role') !== 'minion') return undefined
    if (!isTruthy(await functions.call('file.file_exists', [path], new Dict()))) return undefined
    const bytes = await functions.call('file.read', [path], Dict.of({ binary: true }))
    return bytes instanceof Uint8Array ? bytes : undefined
  }
}
