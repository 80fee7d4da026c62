import { LRUCache } from 'lru-cache'
import { describeToken, issueToken, policiesOf } from '../../../modules/secrets/vault/issue.ts'
import type { PatternSubject } from '../../../modules/secrets/vault/patterns.ts'
import { askVault } from '../../../modules/secrets/vault/request.ts'
import { VaultSettings } from '../../../modules/secrets/vault/settings.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { anything, flag, integer, text } from '../../../shared/data/params/types.ts'
import { decodeDict } from '../../../shared/data/values/codec.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { sequenceItems } from '../../../shared/data/values/value.ts'
import type { MineQuery } from '../../../shared/protocol/mine.ts'
import { masterFleetAccess } from '../orchestration/on-master.ts'
import { acting, defineRunner, type RunnerContext } from '../runner.ts'

const MINION_ID = required(text, "The minion's id.")

/** For policies that name pillar. A job may ask for a token for each secret that it reads. */
const recentPolicies = new LRUCache<string, string[]>({ max: 10_000, ttl: 60_000 })

async function subjectOf(id: string, context: RunnerContext): Promise<PatternSubject> {
  let grains: Dict | undefined
  for await (const page of context.master.stream('grains', { target: id, targetType: 'list' }))
    for (const minion of page) if (minion.id === id) grains = decodeDict(minion.grains).set('id', id)
  if (grains === undefined) throw new BrineError('not_found', `no minion '${id}' has an accepted key`)
  const known = grains
  let compiling: Promise<Dict> | undefined
  return {
    id,
    grains,
    pillar() {
      compiling ??= pillarWithoutVault(id, known, context)
      return compiling
    },
  }
}

/** What Vault lets a minion read must not depend on what it has read there. */
async function pillarWithoutVault(id: string, grains: Dict, context: RunnerContext): Promise<Dict> {
  const { compilePillar } = await import('../../../modules/pillar/compile/compile.ts')
  const { openExtensions } = await import('../../../states/extensions/open.ts')
  const caller = acting(context)
  const configured = caller.config.opts.get('exclude_ext_pillar') ?? []
  const excluded = [...(sequenceItems(configured) ?? [configured]), 'vault']
  const opts = caller.config.opts.copy().set('id', id).set('exclude_ext_pillar', excluded)
  const fleet = {
    ...masterFleetAccess(caller),
    readMine: (query: MineQuery) => caller.master.ask('readMine', { ...query, reader: id }),
  }
  return compilePillar({ opts, grains, query: {}, log: caller.log, fleet, openExtensions })
}

export const generateToken = defineRunner({
  name: 'vault.generate_token',
  summary: "Give a minion a token for Vault, with that minion's policies. Minions call it under `peer_run`.",
  params: {
    minion_id: MINION_ID,
    signature: optional(anything, 'Has no effect: the connection proves who asks.'),
    impersonated_by_master: defaulted(flag, false, 'Has no effect.'),
    ttl: optional(text, 'Its life, if the master has `allow_minion_override`.'),
    uses: optional(integer, 'How often it may be used, likewise.'),
  },
  async run({ minion_id: id, ttl, uses }, context) {
    if (context.peer !== id) throw new BrineError('denied', 'only a minion can ask for a token, and only for itself')
    const settings = new VaultSettings(context.config.opts)
    const policies = recentPolicies.get(id) ?? (await policiesOf(settings, await subjectOf(id, context)))
    if (settings.policyCacheMs > 0 && !recentPolicies.has(id))
      recentPolicies.set(id, policies, { ttl: settings.policyCacheMs })
    const token = await issueToken(settings, id, policies, { ttl, uses })
    context.secrets?.add([token.value])
    return describeToken(token)
  },
})

export const showPolicies = defineRunner({
  name: 'vault.show_policies',
  summary: "Show the Vault policies that a minion's tokens get.",
  params: {
    minion_id: MINION_ID,
    refresh_pillar: optional(flag, 'Has no effect: pillar is compiled if a policy names it.'),
    expire: optional(integer, 'Has no effect.'),
  },
  run: async (args, context) =>
    policiesOf(new VaultSettings(context.config.opts), await subjectOf(args.minion_id, context)),
})

export const unseal = defineRunner({
  name: 'vault.unseal',
  summary: 'Unseal Vault with the keys under `vault:keys`.',
  params: {},
  async run(_args, context) {
    const { server, unsealKeys } = new VaultSettings(context.config.opts)
    for (const key of unsealKeys) {
      const status = await askVault(server, { method: 'POST', path: 'sys/unseal', body: Dict.of({ key }) })
      if (status.get('sealed') === false) return true
    }
    context.fail()
    return false
  },
})
