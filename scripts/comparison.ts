// What the two commands that compare Brine with Salt, `compat` and `twins`, have in common.
import { resolve } from 'node:path'
import type { Command } from 'commander'
import { describeError } from '../shared/base/errors/brine-error.ts'

/** As with diff. */
export const EXIT = { same: 0, different: 1, trouble: 2 }

/** npm runs scripts in the project's folder, and leaves the user's in INIT_CWD. */
export function userPath(path: string): string {
  return resolve(process.env.INIT_CWD ?? '.', path)
}

export async function runComparison(command: Command, compare: () => Promise<number>): Promise<void> {
  command.exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : EXIT.trouble)).parse()
  process.exitCode = await compare().catch((error: unknown) => {
    console.error(describeError(error))
    return EXIT.trouble
  })
}
