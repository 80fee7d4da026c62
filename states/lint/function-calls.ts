import type { Context } from '../../modules/api/context.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { locationOfOffset } from '../../shared/base/errors/document-error.ts'
import type { FileSource } from '../../shared/system/files/file-source.ts'
import type { Problem } from '../compile/problems.ts'

/** A comment, or else `salt['a.b'](` or `salt.a.b(`. */
const CALL = /\{#.*?(?:#\}|$)|(?<![\w.])salt(?:\[\s*['"](\w+\.\w+)['"]\s*\]|\.(\w+\.\w+))\s*\(/gs

/**
 * Notes the files that a check reads, to find every call in them of a function that is not there. Rendering alone
 * stops at the first, and never sees the branches that only other minions take.
 */
export class FunctionCalls {
  readonly #texts = new Map<string, { path: string; text: string }>()

  watching(files: FileSource): FileSource {
    return {
      environments: () => files.environments(),
      list: (saltenv) => files.list(saltenv),
      stat: (path, saltenv) => files.stat(path, saltenv),
      localPath: (path, saltenv) => files.localPath(path, saltenv),
      read: async (path, saltenv) => {
        const bytes = await files.read(path, saltenv)
        if (bytes !== undefined) this.#texts.set(`${saltenv}:${path}`, { path, text: new TextDecoder().decode(bytes) })
        return bytes
      },
    }
  }

  async missing({ environment }: Context): Promise<Problem[]> {
    const problems: Problem[] = []
    for (const { path, text } of this.#texts.values()) {
      for (const { 1: quoted, 2: name = quoted, index } of text.matchAll(CALL)) {
        try {
          if (name !== undefined) await environment.functions.require(name)
        } catch (error) {
          if (!(error instanceof BrineError)) throw error
          problems.push({ reason: error.message, location: locationOfOffset(path, text, index) })
        }
      }
    }
    return problems
  }
}
