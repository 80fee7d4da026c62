import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { defineBackend } from '../api/backend.ts'
import { requireOperand } from '../process/arguments.ts'
import { packages } from './backend.ts'
import { Dnf, failure } from './dnf/run-dnf.ts'
import type { Selection } from './system/manager.ts'

export const MEMBER_KINDS = ['mandatory', 'default', 'optional', 'conditional'] as const

type Members = Record<(typeof MEMBER_KINDS)[number], string[]>

/** The members of an environment group are groups. */
export interface Group extends Members {
  readonly type: 'package group' | 'environment group'
  readonly group: string
  readonly description: string
}

/** Reads `dnf group info`. dnf 4 lists members below their heading, and dnf 5 beside it, each after a colon. */
export function parseGroup(output: string): Group | undefined {
  const members: Members = { mandatory: [], default: [], optional: [], conditional: [] }
  const fields = new Map<string, string>()
  let list: string[] | undefined
  let holdsGroups = false
  for (const line of output.split('\n')) {
    const [, written = '', value = ''] = /^(?: {0,1}(\w[\w -]*?) *:| +:?) *(.*)$/.exec(line) ?? []
    const heading = written.toLowerCase().replace('required', 'mandatory')
    if (heading !== '') {
      // A name may stand for an environment and a group, and then both are shown.
      if (/^(group|id)$/.test(heading) && list !== undefined) break
      const kind = MEMBER_KINDS.find((each) => heading.startsWith(`${each} `))
      list = kind && members[kind]
      holdsGroups ||= heading.endsWith(' groups')
      fields.set(heading, value)
    }
    if (value.trim() !== '') list?.push(value.trim())
  }
  const group = fields.get('environment group') ?? fields.get('group') ?? fields.get('name')
  if (group === undefined) return undefined
  const type = holdsGroups ? 'environment group' : 'package group'
  return { ...members, type, group, description: fields.get('description') ?? '' }
}

export const packageGroups = defineBackend((context) => {
  async function info(name: string, selection: Selection): Promise<Group> {
    if (context.use(packages).read.family !== 'dnf')
      throw new BrineError('unsupported', 'only dnf has groups of packages')
    const dnf = new Dnf(context.log)
    let complaints = ''
    // dnf 4 takes an environment for a kind of group.
    for (const kind of dnf.isVersion5 ? ['group', 'environment'] : ['group']) {
      const result = await dnf.ask(['-q', kind, 'info', requireOperand(name, 'group name')], selection)
      // A crash says nothing about the group.
      if (![0, 1].includes(result.status)) throw failure(result)
      const group = parseGroup(result.stdout)
      if (group !== undefined) return group
      complaints = result.stderr
    }
    throw new BrineError('not_found', `Group '${name}' not found. ${complaints}`.trim())
  }

  /** As in dnf, an environment has the packages of its mandatory and default groups, and not of its optional ones. */
  async function expanded(name: string, selection: Selection): Promise<Group> {
    const group = await info(name, selection)
    if (group.type === 'package group') return group
    const parts: Group[] = []
    for (const member of [...group.mandatory, ...group.default]) parts.push(await info(member, selection))
    const merged = MEMBER_KINDS.map((kind) => [kind, [...new Set(parts.flatMap((part) => part[kind]))].sort()])
    return { ...group, ...Object.fromEntries(merged) }
  }

  return { read: { info, expanded }, write: undefined }
})
