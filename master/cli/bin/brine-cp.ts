#!/usr/bin/env node
import { readFileSync, statSync } from 'node:fs'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { parseCommandLine } from '../../../shared/cli/command-line.ts'
import { Exit, runCommand } from '../../../shared/cli/exit.ts'
import { program } from '../../../shared/cli/program.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { MAX_ARGUMENT_BYTES } from '../../../shared/protocol/limits.ts'
import { NO_MATCH } from '../../display/run-job.ts'
import { runJobCommand, sendJob, targetOf, withJobFlags } from '../job-flags.ts'

/** Leaves room in a job for the names. */
const MAX_BYTES_IN_ONE_JOB = MAX_ARGUMENT_BYTES - 2 ** 14
/** These shape one job, and a copy in pieces is many. */
const FOR_ONE_JOB = ['async', 'batch', 'batchSafeLimit', 'canary', 'subset', 'metadata', 'follow', 'group']

const command = program('brine-cp', 'Copy files to minions.', [
  "brine-cp '*' ./motd /etc/motd",
  'brine-cp -G role:web a.conf b.conf /etc/app/',
  "brine-cp --chunked 'web*' ./site /srv/www",
])
  .usage('[options] <target> <source...> <destination>')
  .argument('<target>', 'a wildcard on minion ids, unless a flag says otherwise')
  .argument('<paths...>', 'the files here, then a path or an existing folder on the minions')
withJobFlags(command, '--compound')
  .option('-C, --chunked', 'copy folders too, make missing ones, and keep the modes of files')
  .option('-n, --no-compression', 'do not compress what is sent in pieces')

function sizeOf(path: string): number {
  const stats = statSync(path, { throwIfNoEntry: false })
  if (stats?.isFile()) return stats.size
  throw new BrineError('not_found', `${path} is not a file${stats?.isDirectory() ? '. A folder needs --chunked' : ''}`)
}

void runCommand('brine-cp', async () => {
  const [target = '', ...sources] = parseCommandLine(command).args
  const destination = sources.pop()
  if (destination === undefined || sources.length === 0)
    return command.error('error: give at least one source, and a destination')
  // Everywhere else -C means a compound target, and no wildcard on ids looks like one.
  if (
    command.getOptionValue('chunked') &&
    targetOf(target, command).targetType === 'glob' &&
    / |^[A-Z]\W?@/.test(target)
  )
    command.setOptionValue('compound', true)
  const { chunked = false, compression, previewTarget } = command.opts()
  const isOneJob = !chunked && sources.reduce((total, path) => total + sizeOf(path), 0) <= MAX_BYTES_IN_ONE_JOB
  if (isOneJob || previewTarget) {
    const files = new Dict(previewTarget ? [] : sources.map((path) => [path, readFileSync(path)]))
    return sendJob(command, target, { fun: 'cp.recv', positional: [files, destination], named: new Dict() })
  }

  const misfit = command.options.find(
    (option) => FOR_ONE_JOB.includes(option.attributeName()) && command.getOptionValue(option.attributeName()),
  )
  if (misfit) return command.error(`error: ${misfit.long} cannot be used with --chunked, or with more than 2 MB`)
  const { copyInPieces } = await import('../copy-in-pieces.ts')
  return runJobCommand(command, 'nested', async ({ master, printer, patienceMs }) => {
    const copy = { sources, destination, keepModes: chunked, compress: compression, patienceMs }
    const { results, status } = await copyInPieces(copy, targetOf(target, command), master)
    if (status === Exit.noMatch) process.stderr.write(`${NO_MATCH}\n`)
    printer.print(results, status !== Exit.success)
    return status
  })
})
