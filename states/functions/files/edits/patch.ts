import { dirname, join } from 'node:path'
import { absolutePath } from '../../../../modules/api/argument-types.ts'
import { hostFiles } from '../../../../modules/files/backend.ts'
import { patchCommand, patchOptions } from '../../../../modules/files/patch-command.ts'
import { fileSources } from '../../../../modules/files/sources/backend.ts'
import { SOURCE_PARAMS, sourceList } from '../../../../modules/files/sources/params.ts'
import { runTool, type ToolResult } from '../../../../modules/process/run-tool.ts'
import { type Args, defaulted, ifGiven, optional, required } from '../../../../shared/data/params/params.ts'
import { dict, integer, readAs, text } from '../../../../shared/data/params/types.ts'
import { blocked, change, converged, type Plan, refused } from '../../../api/plan.ts'
import type { Host, Probe } from '../../../api/state.ts'
import { definePathState } from '../common/path-state.ts'
import { engineName, renderSource, VARIABLE_PARAMS, variablesOf } from '../content/template.ts'

const PARAMS = {
  name: required(text, 'The file, or the folder that holds the files.'),
  source: required(sourceList, 'Where the patch comes from. Of a list, the first that exists.'),
  ...SOURCE_PARAMS,
  template: optional(engineName, 'The engine that renders the patch, such as `jinja`.'),
  ...VARIABLE_PARAMS,
  options: defaulted(patchOptions, '', 'Options of patch, other than `-N`, `-r`, `-o` and `--dry-run`.'),
  reject_file: optional(absolutePath, 'Where a real run saves the hunks that do not apply.'),
  strip: optional(integer, 'How many leading folders to drop from the names in the patch, as `-p` does.'),
  saltenv: optional(text, 'The environment of a `salt://` URL that names none.'),
  hash: ifGiven('Has no effect.'),
  dry_run_first: ifGiven('Has no effect: the patch is always tried first.'),
}

const RESERVED_OPTION = /^(-[Nro]|--(forward|reject-file|output|dry-run))/

export const patch = definePathState({
  name: 'file.patch',
  summary: "Apply a patch to a file or a folder with the host's patch program: all of it, or none.",
  params: PARAMS,
  examples: ['/opt/app: {file.patch: [{source: salt://app/fix.patch}, {strip: 1}]}'],
  async plan(path, args, probe) {
    const read = probe.read(hostFiles)
    const reserved = args.options.filter((option) => RESERVED_OPTION.test(option))
    if (reserved.length > 0) return refused(`The following CLI options are not allowed: ${reserved.join(', ')}`)
    if (read.stat(path) === undefined) return blocked(`${path} does not exist`)
    if (args.reject_file !== undefined && !read.isDirectory(dirname(args.reject_file)))
      return blocked(`The folder for reject_file '${args.reject_file}' does not exist`)
    const contents = await readPatch(probe, args)
    if (contents.toString().trim() === '') return converged('The patch is empty')
    const options = [...(args.strip === undefined ? [] : [`--strip=${args.strip}`]), ...args.options]
    return planPatch({ path, isFolder: read.isDirectory(path), contents, options, rejectFile: args.reject_file })
  },
})

/** Without a byte-order mark, and with a final newline, since patch stumbles over either. */
async function readPatch(probe: Probe, args: Args<typeof PARAMS>): Promise<Buffer> {
  const request = { ...args, saltenv: args.saltenv ?? probe.origin.saltenv }
  const source = await probe.read(fileSources).open(args.source, request)
  try {
    const template = args.template && { engine: args.template, variables: variablesOf(args) }
    const bytes = await (template ? renderSource(probe, source, template, {}) : source.bytes())
    const body = Buffer.from(bytes)
      .toString('latin1')
      .replace(/^\xef\xbb\xbf/, '')
    const lineEnding = /^[^\n]*\r\n/.test(body) ? '\r\n' : '\n'
    return Buffer.from(body.endsWith('\n') ? body : body + lineEnding, 'latin1')
  } finally {
    await source.release?.()
  }
}

interface Patching {
  readonly path: string
  readonly isFolder: boolean
  readonly contents: Buffer
  readonly options: readonly string[]
  readonly rejectFile: string | undefined
}

async function planPatch(patching: Patching): Promise<Plan> {
  const { options, rejectFile } = patching
  const trial = await runPatch(patching, [...options, '--dry-run'])
  if (trial.status === 0) {
    const stdout = trial.stdout.replace(/^checking /gm, 'patching ').trimEnd()
    return change({
      comment: 'The patch would be applied',
      changes: { retcode: 0, stdout, stderr: trial.stderr.trimEnd() },
      apply: (host) => applyPatch(host, patching),
    })
  }
  const forward = options.filter((option) => option !== '-R' && option !== '--reverse')
  const undoing = forward.length < options.length ? forward : [...options, '--reverse']
  if ((await runPatch(patching, [...undoing, '--force', '--dry-run'])).status === 0)
    return converged('Patch was already applied')
  if (rejectFile === undefined) return blocked(describeFailure(trial))
  return {
    kind: 'blocked',
    comment: describeFailure(trial),
    explain: (host) =>
      host.write(hostFiles).withScratchDirectory(async (scratch) => {
        const elsewhere = [`--reject-file=${rejectFile}`, `--output=${join(scratch, 'patched')}`]
        return { comment: describeFailure(await runPatch(patching, [...options, ...elsewhere])) }
      }),
  }
}

function runPatch({ path, isFolder, contents }: Patching, options: readonly string[]): Promise<ToolResult> {
  return runTool(patchCommand(path, isFolder, options), { stdin: contents })
}

function describeFailure({ stdout, stderr }: ToolResult): string {
  return `Patch would not apply cleanly, no changes made.\n\n${stdout}${stderr}`.trimEnd()
}

function applyPatch(host: Host, { path, contents, options }: Patching) {
  const write = host.write(hostFiles)
  return write.withScratchDirectory(async (scratch) => {
    const file = join(scratch, 'patch')
    await write.overwrite(file, contents)
    const changes = readAs(dict, await host.context.call('file.patch', [path, file, [...options]]), 'its result')
    const failed = changes.get('retcode') !== 0
    return { failed, comment: failed ? 'Failed to apply patch' : 'Patch successfully applied', changes }
  })
}
