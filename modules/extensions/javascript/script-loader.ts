import { readFileSync, statSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, extname, join, relative, resolve } from 'node:path'
import { compileFunction } from 'node:vm'
import { transform } from 'sucrase'
import { BrineError, ifPresent, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { SourceError, type SourceLocation } from '../../../shared/base/errors/source-error.ts'
import { SCRIPT_SUFFIXES } from '../sync/synced-modules.ts'

const PUBLIC_API = 'brine-cm'

/**
 * Loads the tree's JavaScript and TypeScript. Node's own loader cannot: it never forgets an ES module, so an edit would
 * need a restart, and Node 20 reads no TypeScript. This is no sandbox; a synced module is trusted as the tree is.
 */
export class ScriptLoader {
  readonly #modules = new Map<string, { exports: unknown }>()
  readonly #sources = new Map<string, string>()
  readonly #folder: string

  constructor(
    folder: string,
    private readonly publicApi: object,
  ) {
    this.#folder = resolve(folder)
  }

  /** What a module exports, by name. */
  load(path: string): Map<string, unknown> {
    try {
      const exported = this.#evaluate(join(this.#folder, path))
      if (typeof exported === 'function') return new Map([['default', exported]])
      return new Map(Object.entries(exported ?? {}))
    } catch (error) {
      throw this.#located(error) ?? new BrineError('failed', `_${path}: ${messageOf(error)}`)
    }
  }

  /** Runs a module's code. A mistake in it is reported at its line in the tree, not as a stack through Brine. */
  async guard<T>(work: () => T | Promise<T>): Promise<T> {
    try {
      return await work()
    } catch (error) {
      throw error instanceof BrineError ? error : (this.#located(error) ?? error)
    }
  }

  #evaluate(file: string): unknown {
    const known = this.#modules.get(file)
    if (known !== undefined) return known.exports
    const source = new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file))
    if (extname(file) === '.json') return JSON.parse(source)
    this.#sources.set(file, source)

    const module = { exports: {} }
    const body = compileFunction(this.#toCommonJs(file, source), ['module', 'exports', 'require'], { filename: file })
    // Registered first, so that two files may import each other.
    this.#modules.set(file, module)
    try {
      body.call(module.exports, module, module.exports, (specifier: string) => this.#require(specifier, file))
    } catch (error) {
      this.#modules.delete(file)
      throw error
    }
    return module.exports
  }

  /** Sucrase keeps every statement on its line, so stack traces need no source map. */
  #toCommonJs(file: string, source: string): string {
    try {
      const transforms = file.endsWith('ts') ? (['typescript', 'imports'] as const) : (['imports'] as const)
      return transform(source, { transforms: [...transforms], disableESTransforms: true }).code
    } catch (error) {
      const [, reason, line] = /^(.*) \((\d+):\d+\)$/s.exec(messageOf(error)) ?? []
      if (reason === undefined) throw error
      throw new SourceError('invalid', `SyntaxError: ${reason}`, this.#location(file, Number(line)))
    }
  }

  #require(specifier: string, importer: string): unknown {
    if (specifier === PUBLIC_API) return this.publicApi
    if (!specifier.startsWith('.')) return requirePackage(specifier, importer)
    // The tree's `../_utils/x` is `../utils/x` here.
    const base = join(this.#folder, relative(this.#folder, resolve(dirname(importer), specifier)).replace(/^_/, ''))
    const stems = [base, base.replace(/\.[cm]?js$/, ''), join(base, 'index')]
    const file = [base, ...stems.flatMap((stem) => SCRIPT_SUFFIXES.map((suffix) => stem + suffix))].find(
      (path) => path.startsWith(`${this.#folder}/`) && ifPresent(() => statSync(path))?.isFile(),
    )
    if (file === undefined) throw new Error(`Cannot find module '${specifier}' among the synced files`)
    return this.#evaluate(file)
  }

  #located(error: unknown): BrineError | undefined {
    if (error instanceof SourceError) return error
    if (!(error instanceof Error)) return new BrineError('failed', messageOf(error))
    const [location, ...chain] = (error.stack ?? '').split('\n').flatMap((frame) => {
      const start = frame.indexOf(`${this.#folder}/`)
      const [, file, line] = /^(.*?):(\d+)(?::\d+\)?)?$/.exec(frame.slice(start)) ?? []
      return start >= 0 && file !== undefined ? [this.#location(file, Number(line))] : []
    })
    const reason = `${error.name}: ${error.message.replace(/\nRequire stack:.*/s, '')}`
    return location && new SourceError('failed', reason, location, chain)
  }

  #location(file: string, line: number): SourceLocation {
    const excerpt = this.#sources.get(file)?.split(/\r?\n/)[line - 1]
    return { file: `_${relative(this.#folder, file)}`, line, excerpt }
  }
}

function requirePackage(specifier: string, importer: string): unknown {
  try {
    return createRequire(importer)(specifier)
  } catch (error) {
    // The frames of Node's loader can fill the stack, and leave no room for the line of the import.
    if (error instanceof Error) Error.captureStackTrace(error)
    throw error
  }
}
