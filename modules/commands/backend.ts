import { defineBackend } from '../api/backend.ts'
import { type CommandOptions, runCommand } from './run-command.ts'
import { runScript, type Script } from './run-script.ts'

/** Commands for the `cmd` states. Its reader runs them too: that is for `test_name`, which the tree vouches for. */
export const commands = defineBackend((context) => {
  const runner = {
    command: (line: string, options: CommandOptions) => runCommand(line, options, context),
    script: (script: Script, options: CommandOptions) => runScript(script, options, context),
  }
  return { read: runner, write: runner }
})

export type CommandRunner = ReturnType<typeof commands.open>['write']
