import type { Agent } from '../../../modules/api/agent.ts'
import { Catalog, type Provider } from '../../../modules/api/catalog.ts'
import type { Context } from '../../../modules/api/context.ts'
import { builtInFunctions } from '../../../modules/catalog.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { FileSource } from '../../../shared/system/files/file-source.ts'
import { silentLogger } from '../../../shared/system/log/logger.ts'
import { isBuiltInRenderer, notBuiltInReason, pipelineOf } from '../../../shared/templates/render/pipeline.ts'
import type { StateFunction } from '../../../states/api/state.ts'
import { builtInStates } from '../../../states/catalog.ts'
import { stateFunctions } from '../../../states/commands/catalog.ts'
import { checkMention } from '../../../states/lint/check-mentions.ts'
import type { Finding } from '../../../states/lint/finding.ts'
import type { Mention } from '../../../states/lint/mentions.ts'
import { DryContext, Trail, withoutEffects } from './dry-render.ts'
import type { Gap, Gaps } from './gaps.ts'
import type { Installation } from './installation.ts'
import type { PythonFile, TreeCode } from './tree-code.ts'
import type { TreeIndex } from './tree-index.ts'

/** What all the parts of one check share. */
export interface Setting {
  readonly installation: Installation
  readonly states: TreeIndex
  readonly pillar: TreeIndex
  /** The tree's Python, as minions sync it and as the master loads it. */
  readonly code: { readonly minions: TreeCode; readonly master: TreeCode }
  /** Removed when the check ends. */
  readonly scratch: string
  readonly gaps: Gaps
}

interface Subject {
  readonly opts: Dict
  readonly grains?: Dict
  readonly pillar?: Dict
  readonly files?: FileSource
  readonly trail?: Trail
  /** Is told of each Python module that is looked into. */
  readonly used?: Set<PythonFile>
  readonly moreStates?: readonly Provider<StateFunction>[]
}

/** A context with all that is built in and all that `code` defines, in which nothing is run. */
export function dryContext(setting: Setting, code: TreeCode, subject: Subject): DryContext {
  const { opts, grains = new Dict(), pillar = new Dict(), trail = new Trail(), used, moreStates = [] } = subject
  const functions = [...builtInFunctions, stateFunctions, code.functions('modules', used)]
  const environment = {
    grains,
    opts,
    saltenv: 'base',
    files: subject.files ?? setting.states.source,
    states: new Catalog([...builtInStates, ...moreStates, code.states(used)]),
    log: silentLogger,
    agent: idleAgent(setting.scratch, pillar),
    pillar: () => pillar,
  }
  return new DryContext(
    environment,
    functions.map((provider) => withoutEffects(provider, trail)),
    trail,
  )
}

function idleAgent(dataDirectory: string, pillar: Dict): Agent {
  const refuse = () => Promise.reject(new BrineError('unsupported', 'a check changes nothing'))
  return {
    jid: '',
    dataDirectory,
    fetchPillar: async () => pillar,
    syncExtensions: refuse,
    refreshGrains: refuse,
    editStaticGrains: refuse,
    report() {},
  }
}

/** Like `checkMention`, but a renderer that is not built in counts too. */
export async function checkBuiltIn(mention: Mention, path: string, context: Context): Promise<Finding[]> {
  const { kind, name, line } = mention
  if (kind !== 'renderer') return checkMention(mention, path, context)
  return pipelineOf('', () => name)
    .filter((step) => !isBuiltInRenderer(step.name))
    .map((step) => ({
      reason: notBuiltInReason(step.name),
      location: { file: path, line },
      lacks: { kind, name: step.name },
    }))
}

export function gapOf(
  { reason, location, lacks }: Finding,
  file: string | undefined,
): Pick<Gap, 'problem' | 'place' | 'lacks'> {
  return { problem: reason, place: file === undefined ? undefined : { file, line: location?.line }, lacks }
}
