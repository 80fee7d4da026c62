import { hostFiles } from '../../../../modules/files/backend.ts'
import { fileMode, formatMode, type Permissions } from '../../../../modules/files/host/permissions.ts'
import { fileSources } from '../../../../modules/files/sources/backend.ts'
import { SOURCE_PARAMS, sourceList } from '../../../../modules/files/sources/params.ts'
import type { Source } from '../../../../modules/files/sources/sources.ts'
import { ENCODING_PARAMS, encodeText } from '../../../../modules/files/text/encoding.ts'
import { BrineError } from '../../../../shared/base/errors/brine-error.ts'
import { type Args, defaulted, optional, required } from '../../../../shared/data/params/params.ts'
import { either, flag, refine, text } from '../../../../shared/data/params/types.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { str } from '../../../../shared/data/values/repr.ts'
import { converged, refused } from '../../../api/plan.ts'
import type { Probe } from '../../../api/state.ts'
import { requireOtherFile } from '../common/overlap.ts'
import { OWNERSHIP_PARAMS, requireOwner } from '../common/ownership.ts'
import { definePathState, MAKEDIRS_PARAM, WINDOWS_ARGUMENTS } from '../common/path-state.ts'
import { accumulatorsOf } from './accumulated.ts'
import { CHECK_PARAMS } from './check-command.ts'
import { CONTENTS_PARAMS, inlineContents } from './inline-contents.ts'
import { BACKUP_PARAM, type Body, planFile, SHOW_CHANGES_PARAM, type WantedFile } from './plan-file.ts'
import { releasing } from './releasing.ts'
import { engineName, renderInline, renderSource, type Template, VARIABLE_PARAMS, variablesOf } from './template.ts'

export const modeOrKeep = either(
  fileMode,
  refine(text, 'keep', (word) => (word.toLowerCase() === 'keep' ? ('keep' as const) : undefined)),
)

/** What `file.recurse` passes on to each of its files. */
export const PER_FILE_PARAMS = {
  ...OWNERSHIP_PARAMS,
  template: optional(engineName, 'The engine that renders the contents, such as `jinja`.'),
  ...VARIABLE_PARAMS,
  ...ENCODING_PARAMS,
  ...CHECK_PARAMS,
  replace: defaulted(flag, true, 'If false, a file that exists keeps its contents.'),
  backup: BACKUP_PARAM,
  show_changes: SHOW_CHANGES_PARAM,
  follow_symlinks: defaulted(flag, true, 'If false, a link at the path is replaced with a file.'),
}

const PARAMS = {
  name: required(text, 'The path of the file.'),
  source: optional(sourceList, 'Where the contents come from. Of a list, the first that exists.'),
  ...SOURCE_PARAMS,
  ...CONTENTS_PARAMS,
  ...PER_FILE_PARAMS,
  mode: optional(modeOrKeep, 'The mode, or `keep` for that of the source.'),
  attrs: optional(
    refine(text, 'letters that chattr knows', (letters) =>
      /^[aAcCdDeFijmPsStTux]*$/.test(letters) ? letters : undefined,
    ),
    'The flags that `lsattr` is to show, such as `i`.',
  ),
  makedirs: MAKEDIRS_PARAM,
  dir_mode: optional(fileMode, 'The mode of the folders that `makedirs` makes.'),
  create: defaulted(flag, true, 'If false, a missing file stays missing.'),
}

type PerFileArgs = Args<typeof PER_FILE_PARAMS>
type Placement = Pick<WantedFile, 'path' | 'permissions' | 'makedirs' | 'dirMode' | 'flags'>

export const managed = definePathState({
  name: 'file.managed',
  summary: "Keep a file's contents, owner and mode as given.",
  params: PARAMS,
  unsupported: ['selinux', ...WINDOWS_ARGUMENTS],
  examples: ["/etc/motd: {file.managed: [{contents: Welcome}, {mode: '0644'}]}"],
  async plan(path, args, probe) {
    const read = probe.read(hostFiles)
    const { source: candidates = [], mode } = args
    const contents = inlineContents(args, probe)
    if (contents !== undefined && candidates.length > 0)
      return refused("'source' cannot be used in combination with 'contents', 'contents_pillar', or 'contents_grains'")
    if (contents !== undefined && mode === 'keep') return refused("'mode: keep' needs a 'source' to take the mode from")
    if (!args.create && !read.isFile(path)) return converged(`File ${path} is not present and is not set for creation`)
    if (path.endsWith('/')) return refused(`Specified target ${path} is a directory`)

    const permissions = { ...(await requireOwner(probe, args)), mode: mode === 'keep' ? undefined : mode }
    const placement = { path, permissions, makedirs: args.makedirs, dirMode: args.dir_mode, flags: args.attrs }
    if (!args.replace && read.stat(path) !== undefined) return planFile(probe, wantedFile(args, placement, undefined))
    if (candidates.length === 0) {
      const body = contents === undefined ? undefined : await inlineBody(probe, args, placement, contents)
      return planFile(probe, wantedFile(args, placement, body))
    }
    const source = await probe
      .read(fileSources)
      .open(candidates, { ...args, saltenv: probe.origin.saltenv, target: path })
    return releasing(source, async () =>
      planFile(probe, await fileFromSource(probe, args, placement, source, mode === 'keep')),
    )
  },
})

export async function fileFromSource(
  probe: Probe,
  args: PerFileArgs,
  placement: Placement,
  source: Source,
  keepMode: boolean,
): Promise<WantedFile> {
  if (args.template) await requireOtherFile(probe.read(hostFiles), source, placement.path, args.follow_symlinks)
  const body = await sourceBody(probe, args, placement, source)
  const permissions: Permissions = keepMode ? { ...placement.permissions, mode: source.mode } : placement.permissions
  return { ...wantedFile(args, { ...placement, permissions }, body), fromSource: true }
}

/** The source, rendered if it is a template. This does not look at the target, which the linter may be unable to read. */
export async function sourceBody(probe: Probe, args: PerFileArgs, placement: Placement, source: Source): Promise<Body> {
  const template = templateOf(probe, args, placement, source.url)
  return template ? renderSource(probe, source, template, args) : source
}

export function wantedFile(args: PerFileArgs, placement: Placement, body: Body | undefined): WantedFile {
  const { follow_symlinks: followLinks, show_changes: showChanges, backup } = args
  return { ...placement, body, followLinks, showChanges, backup, check: args }
}

export async function inlineBody(
  probe: Probe,
  args: PerFileArgs,
  placement: Placement,
  contents: string | Uint8Array,
): Promise<Body> {
  const template = templateOf(probe, args, placement, null)
  if (typeof contents === 'string')
    return encodeText(template ? await renderInline(probe, placement.path, contents, template) : contents, args)
  if (template) throw new BrineError('invalid', 'The contents are binary data, which cannot be a template')
  return contents
}

/** As in Salt, a template also sees the state's main arguments, and any that the state does not know. */
function templateOf(
  probe: Probe,
  args: PerFileArgs,
  placement: Placement,
  source: string | null,
): Template | undefined {
  if (!args.template) return undefined
  const { path, permissions, flags = null } = placement
  const { user = null, group = null, mode } = permissions
  const base = new Dict([...probe.low].filter(([key]) => !Object.hasOwn(PARAMS, str(key))))
  base.update(
    Dict.of({ name: path, source, user, group, mode: mode === undefined ? null : formatMode(mode), attrs: flags }),
  )
  const accumulators = [...accumulatorsOf(probe, path)].map(([name, { chunks }]) => [name, chunks] as const)
  if (accumulators.length > 0) base.set('accumulator', new Dict(accumulators))
  // Salt gives a Python template its variables as one dict.
  if (args.template === 'py') base.set('context', variablesOf(args))
  return { engine: args.template, variables: variablesOf(args, base) }
}
