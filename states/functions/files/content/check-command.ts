import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { quote } from 'shlex'
import { orNothing } from '../../../../modules/api/argument-types.ts'
import { hostFiles } from '../../../../modules/files/backend.ts'
import type { Permissions } from '../../../../modules/files/host/permissions.ts'
import type { Contents } from '../../../../modules/files/host/replace-file.ts'
import { BrineError } from '../../../../shared/base/errors/brine-error.ts'
import { type Args, defaulted, optional } from '../../../../shared/data/params/params.ts'
import { dict, oneOrMore, readAs, text } from '../../../../shared/data/params/types.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { temporaryNameBeside } from '../../../../shared/system/files/private-files.ts'
import type { Host } from '../../../api/state.ts'

export const CHECK_PARAMS = {
  check_cmd: optional(
    orNothing(oneOrMore(text), []),
    'A command that gets the path of the new contents, and must succeed before they are used.',
  ),
  tmp_dir: optional(text, 'The folder for the file that `check_cmd` gets.'),
  tmp_ext: defaulted(text, '', 'The ending of the name of the file that `check_cmd` gets.'),
}

export type Check = Args<typeof CHECK_PARAMS>

/** Throws unless every command accepts the contents. */
export async function checkContents(
  host: Host,
  check: Check,
  contents: Contents,
  permissions: Permissions,
): Promise<void> {
  if (!check.check_cmd?.length) return
  const write = host.write(hostFiles)
  const candidate = temporaryNameBeside(join(check.tmp_dir || tmpdir(), 'candidate')) + check.tmp_ext
  try {
    await write.replace(candidate, contents, { ...permissions, mode: permissions.mode ?? 0o600 })
    for (const command of check.check_cmd) {
      const line = `${command} ${quote(candidate)}`
      const ran = await host.context.call('cmd.run_all', [line], Dict.of({ python_shell: false }))
      const result = readAs(dict, ran, 'the result of cmd.run_all')
      if (result.get('retcode') === 0) continue
      const said = [result.get('stdout'), result.get('stderr')].filter(Boolean)
      throw new BrineError('failed', ['check_cmd execution failed', ...said].join('\n'))
    }
  } finally {
    await write.remove(candidate)
  }
}
