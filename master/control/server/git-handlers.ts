import * as z from 'zod/mini'
import { name, nothing } from '../../core/schemas.ts'
import type { FileServer } from '../../core/trees/file-server.ts'
import type { GitBackend } from '../../core/trees/git-backend.ts'
import type { GitUpdates } from '../../core/trees/git-updates.ts'
import type { Handlers } from './server.ts'

/** `git` is missing where no tree comes from it. */
export function gitHandlers(files: FileServer, git?: { readonly backend: GitBackend; readonly updates: GitUpdates }) {
  return {
    environments: { schema: nothing, answer: async () => (await files.revision(undefined)).environments },
    gitSnapshot: {
      schema: z.object({ name: z.optional(name) }),
      async answer(question) {
        if (git === undefined) return null
        const { snapshot } = await git.backend.pinsOf(question.name)
        await git.backend.keep(snapshot)
        return snapshot
      },
    },
    updateGit: {
      schema: z.object({ mirrors: z.optional(z.array(name)) }),
      answer: async ({ mirrors }, { signal }) => ({ remotes: (await git?.updates.everywhere(mirrors, signal)) ?? [] }),
    },
  } satisfies Partial<Handlers>
}
