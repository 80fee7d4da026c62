import { remember } from '../../shared/base/collections/remember.ts'
import { didYouMean } from '../../shared/base/errors/suggest.ts'
import { compileGlob, hasGlob } from '../../shared/data/python/glob.ts'
import { requireSlsListed } from '../../shared/system/files/gaps.ts'
import { slsNamesAmong } from '../../shared/system/files/paths.ts'
import type { Rendered, RenderRequest, RenderScope } from '../../shared/templates/scope.ts'
import { decodeSource } from '../../shared/templates/source-text.ts'

interface SlsFile {
  readonly path: string
  readonly contents: Uint8Array
}

interface RenderedSls extends Rendered {
  readonly path: string
}

/** The SLS files of a tree, each fetched and rendered at most once. */
export class SlsFiles {
  readonly #fetched = new Map<string, Promise<SlsFile | undefined>>()
  readonly #rendered = new Map<string, Promise<RenderedSls | undefined>>()
  readonly #names = new Map<string, Promise<string[]>>()

  constructor(private readonly scope: RenderScope) {}

  environments(): Promise<readonly string[]> {
    return this.scope.files.environments()
  }

  /** Every SLS of an environment, sorted. */
  names(saltenv: string): Promise<string[]> {
    return remember(this.#names, saltenv, async () => slsNamesAmong((await this.scope.files.list(saltenv)).files))
  }

  /** The names that a glob matches. Anything else, and a glob that matches nothing, stands for itself. */
  async expand(pattern: string, saltenv: string): Promise<string[]> {
    if (!hasGlob(pattern)) return [pattern]
    requireSlsListed(await this.scope.files.list(saltenv), pattern, saltenv)
    const matched = (await this.names(saltenv)).filter(compileGlob(pattern))
    return matched.length > 0 ? matched : [pattern]
  }

  /** Starts a fetch that `render` will wait for, so that siblings travel together. */
  prefetch(sls: string, saltenv: string): void {
    // A failure is reported when the file's turn comes.
    this.#fetch(sls, saltenv).catch(() => {})
  }

  async has(sls: string, saltenv: string): Promise<boolean> {
    return (await this.#fetch(sls, saltenv)) !== undefined
  }

  /** Undefined if there is no such SLS. */
  render(sls: string, saltenv: string): Promise<RenderedSls | undefined> {
    return remember(this.#rendered, `${saltenv}:${sls}`, async () => {
      const file = await this.#fetch(sls, saltenv)
      return file && { ...(await this.renderFile(file, saltenv, sls)), path: file.path }
    })
  }

  async read(path: string, saltenv: string): Promise<SlsFile | undefined> {
    const contents = await this.scope.files.read(path, saltenv)
    return contents && { path, contents }
  }

  renderFile(file: SlsFile, saltenv: string, sls?: string): Promise<Rendered> {
    return this.renderText({ path: file.path, saltenv, sls, text: decodeSource(file.contents, file.path) })
  }

  async renderText(request: RenderRequest): Promise<Rendered> {
    const { render } = await import('../../shared/templates/render/render.ts')
    return render(this.scope, request)
  }

  async describeMissing(sls: string, saltenv: string): Promise<string> {
    const environments = await this.environments()
    const hint = environments.includes(saltenv)
      ? didYouMean(sls, await this.names(saltenv))
      : ` There is no such environment.${didYouMean(saltenv, environments)}`
    return `No matching sls found for '${sls}' in env '${saltenv}'${hint && `.${hint}`}`
  }

  #fetch(sls: string, saltenv: string): Promise<SlsFile | undefined> {
    return remember(this.#fetched, `${saltenv}:${sls}`, async () => {
      const stem = sls.split(/[./]/).filter(Boolean).join('/')
      return (await this.read(`${stem}.sls`, saltenv)) ?? this.read(`${stem}/init.sls`, saltenv)
    })
  }
}
