import { resolve } from 'node:path'
import { defaulted, required } from '../../../shared/data/params/params.ts'
import { flag, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { patchCommand, patchOptions } from '../patch-command.ts'
import { definePathFunction } from './host-access.ts'

export const patch = definePathFunction({
  name: 'file.patch',
  summary: "Apply a patch with the host's patch program, and give the result as `cmd.run_all` does.",
  effect: 'writes',
  params: {
    originalfile: required(text, 'The file, or the folder that holds the files.'),
    patchfile: required(text, 'The path of the patch.'),
    options: defaulted(patchOptions, '', 'Options of patch.'),
    dry_run: defaulted(flag, false, 'Only tries it.'),
  },
  run(path, { patchfile, options, dry_run }, { read, context }) {
    const all = [...options, ...(dry_run ? ['--dry-run'] : []), '--input', resolve(patchfile)]
    const command = [...patchCommand(path, read.isDirectory(path), all)]
    return context.invoke('cmd.run_all', [command], Dict.of({ python_shell: false }))
  },
})
