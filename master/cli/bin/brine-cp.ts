#!/usr/bin/env node
import { readFileSync, statSync } from 'node:fs'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { parseCommandLine } from '../../../shared/cli/command-line.ts'
import { runCommand } from '../../../shared/cli/exit.ts'
import { program } from '../../../shared/cli/program.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { MAX_ARGUMENT_BYTES } from '../../../shared/protocol/limits.ts'
import { sendJob, withJobFlags } from '../job-flags.ts'

const command = program('brine-cp', 'Copy small files to minions.', [
  "brine-cp '*' ./motd /etc/motd",
  'brine-cp -G role:web a.conf b.conf /etc/app/',
])
  .usage('[options] <target> <source...> <destination>')
  .argument('<target>', 'a wildcard on minion ids, unless a flag says otherwise')
  .argument('<paths...>', 'the files here, then a path or an existing folder on the minions')
withJobFlags(command)

function readSources(paths: readonly string[]): Dict {
  let total = 0
  for (const path of paths) {
    const stats = statSync(path, { throwIfNoEntry: false })
    if (!stats?.isFile()) throw new BrineError('not_found', `${path} is not a file`)
    total += stats.size
  }
  if (total > MAX_ARGUMENT_BYTES) {
    throw new BrineError(
      'limit',
      `the files travel inside a job, which holds ${MAX_ARGUMENT_BYTES} bytes. Put them in file_roots, and use cp.get_file`,
    )
  }
  return new Dict(paths.map((path) => [path, readFileSync(path)]))
}

void runCommand('brine-cp', () => {
  const [target = '', ...paths] = parseCommandLine(command).args
  const destination = paths.pop()
  if (destination === undefined || paths.length === 0)
    return command.error('error: give at least one source, and a destination')
  return sendJob(command, target, { fun: 'cp.recv', positional: [readSources(paths), destination], named: new Dict() })
})
