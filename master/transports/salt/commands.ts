import * as z from 'zod'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { MAX_MINE_ENTRIES, MAX_TAG_LENGTH } from '../../../shared/protocol/limits.ts'
import { TARGET_TYPES } from '../../../shared/targeting/target-types.ts'
import { type Command, command, type Traits } from './command.ts'
import { ENVIRONMENT, fileCommands } from './file-commands.ts'
import { fromSaltReturn, RETURN } from './jobs.ts'
import type { Publisher } from './publisher.ts'
import type { MineItem, SaltServices } from './services.ts'
import { DICT, readFields, VALUE } from './wire/fields.ts'

/** A result this small, with its envelope and token, is not made to wait behind a storm of highstate reports. */
const SMALL_RETURN_BYTES = 2048
const MAX_EVENTS_PER_REQUEST = 1024

/** What a minion takes from the master for a state run. Nothing else of the master's configuration is sent. */
const STATE_OPTION_DEFAULTS: Readonly<Record<string, Value>> = {
  top_file_merging_strategy: 'merge',
  env_order: [],
  default_top: 'base',
  renderer: 'jinja|yaml',
  failhard: false,
  state_top: 'top.sls',
  state_top_saltenv: null,
  nodegroups: new Dict(),
  state_auto_order: true,
  state_events: false,
  state_aggregate: false,
  jinja_env: new Dict(),
  jinja_sls_env: new Dict(),
  jinja_lstrip_blocks: false,
  jinja_trim_blocks: false,
}

const NOTHING = z.object({})
const NAME = z.string().max(1024)
const TAG = z.string().max(MAX_TAG_LENGTH)
const TARGET = z.union([z.string(), z.array(z.string()).transform((ids) => ids.join(','))])
const TARGET_TYPE = z.enum(TARGET_TYPES).default('glob')

const PILLAR = z.object({
  grains: DICT,
  saltenv: ENVIRONMENT.optional(),
  pillarenv: ENVIRONMENT.optional(),
  pillar_override: DICT.optional(),
  clean_cache: z.boolean().default(false),
  ext: VALUE.optional(),
})
const EVENTS = z.object({
  tag: TAG.optional(),
  data: VALUE.default(null),
  grains: DICT.optional(),
  events: z.array(DICT).max(MAX_EVENTS_PER_REQUEST).optional(),
})
const BATCHED_EVENT = z.object({ tag: TAG, data: VALUE.optional() })
const MINE_UPDATE = z.object({
  data: DICT.refine((entries) => entries.size <= MAX_MINE_ENTRIES),
  clear: z.boolean().default(false),
})
const MINE_ITEM = z.object({ __data__: VALUE.default(null), allow_tgt: TARGET.optional(), allow_tgt_type: TARGET_TYPE })
const MINE_QUERY = z.object({
  tgt: TARGET,
  tgt_type: TARGET_TYPE,
  fun: z.union([NAME, z.array(NAME).max(MAX_MINE_ENTRIES)]),
})

const WRITES: Traits = { lane: 'event', writes: true }

/** All that a Salt minion can ask. Publishing, runners, keys and tokens are not here: they are on the operators' socket. */
export function saltCommands(
  services: SaltServices,
  publisher: Pick<Publisher, 'takeAnswer'>,
  stateOptions: Dict,
): ReadonlyMap<string, Command> {
  const { mine, keys } = services

  async function pillar(id: string, load: z.output<typeof PILLAR>): Promise<Dict> {
    if (load.ext !== undefined) throw new BrineError('unsupported', "a minion cannot choose the pillar's sources")
    const { saltenv, pillarenv, pillar_override: override, clean_cache: refresh } = load
    const grains = load.grains.set('id', id)
    await services.updateGrains(id, grains)
    return services.pillar(id, { grains, saltenv, pillarenv, override, refresh })
  }

  const table: Record<string, Command> = {
    ...fileCommands(services),
    _pillar: command({ lane: 'pillar', confidential: true }, PILLAR, async (load, { sender }) => {
      try {
        return await pillar(sender.id, load)
      } catch (error) {
        // A minion keeps whatever it is given, so after a passing failure it is left to ask again.
        if (!(error instanceof BrineError) || error.code === 'unavailable') throw error
        return Dict.of({ _errors: [error.message] })
      }
    }),
    _master_opts: command({ lane: 'file' }, NOTHING, async (_load, { sender }) => {
      const environments = await (await services.tree(sender)).environments()
      const options = Dict.of({ file_roots: new Dict(environments.map((name) => [name, []])) })
      for (const [name, fallback] of Object.entries(STATE_OPTION_DEFAULTS))
        options.set(name, stateOptions.get(name) ?? fallback)
      return options
    }),
    _master_tops: command({ lane: 'pillar' }, z.object({ opts: DICT.optional() }), ({ opts }, { sender: { id } }) => {
      const grains = opts?.get('grains')
      return services.tops(id, (grains instanceof Dict ? grains : new Dict()).set('id', id))
    }),
    _return: command(
      { lane: (bytes) => (bytes <= SMALL_RETURN_BYTES ? 'job' : 'return'), writes: true },
      RETURN,
      async (load, { sender: { id } }) => {
        const report = fromSaltReturn(load)
        // 'nocache' is how a schedule asks for its result not to be kept.
        if (load.jid !== 'nocache' && !publisher.takeAnswer(id, report)) await services.storeReturn(id, report)
        return true
      },
    ),
    _minion_event: command(WRITES, EVENTS, async ({ tag, data, grains, events = [] }, { sender, nonce }) => {
      const single = tag === undefined ? [] : [{ tag, data, grains, batched: false }]
      const batch = events.map((event) => {
        const fields = readFields(BATCHED_EVENT, event, 'event')
        return { tag: fields.tag, data: fields.data ?? event, grains: undefined, batched: true }
      })
      const storing = [...single, ...batch].map((event, index) =>
        services.storeEvent(sender.id, { ...event, ticket: `${nonce}/${index}` }),
      )
      await Promise.all(storing)
      return true
    }),
    _mine: command(WRITES, MINE_UPDATE, async ({ data, clear }, { sender }) => {
      await mine.write(sender.id, { put: Array.from(data, toMineItem), remove: clear ? 'all' : [] })
      return true
    }),
    _mine_delete: command(WRITES, z.object({ fun: NAME }), async ({ fun }, { sender }) => {
      await mine.write(sender.id, { put: [], remove: [fun] })
      return true
    }),
    _mine_flush: command(WRITES, NOTHING, async (_load, { sender }) => {
      await mine.write(sender.id, { put: [], remove: 'all' })
      return true
    }),
    _mine_get: command({ lane: 'event' }, MINE_QUERY, async ({ tgt, tgt_type, fun }, { sender }) => {
      const names = [...new Set(typeof fun === 'string' ? fun.split(',') : fun)]
      const findings = await mine.read(sender.id, { target: tgt, targetType: tgt_type, names })
      const byMinion = (name: string | undefined): Dict =>
        new Dict(findings.filter((found) => found.name === name).map(({ minion, value }) => [minion, value]))
      if (typeof fun === 'string' && names.length === 1) return byMinion(names[0])
      return new Dict(names.map((name) => [name, byMinion(name)] as const).filter(([, found]) => found.size > 0))
    }),
    // Every minion from 3008 on sends this at its start, most with nothing in it.
    _register_resources: command({ lane: 'event' }, z.object({ resources: DICT.optional() }), ({ resources }) => {
      if (resources?.size) throw new BrineError('unsupported', "Salt's resources are not supported")
      return true
    }),
    revoke_auth: command({ lane: 'event' }, NOTHING, async (_load, { sender }) => {
      if (await keys.revoke(sender.id)) return true
      throw new BrineError('denied', "a minion may delete its key only with 'allow_minion_key_revoke'")
    }),
    _syndic_return: unsupported('syndics are not supported'),
    _file_recv: unsupported('uploads (cp.push) are not supported'),
    minion_pub: unsupported('peer publishing is not supported'),
    minion_publish: unsupported('peer publishing is not supported'),
    pub_ret: unsupported('peer publishing is not supported'),
    minion_runner: unsupported('peer runners are not supported'),
  }
  return new Map(Object.entries(table))
}

function unsupported(reason: string): Command {
  return command({ lane: 'event' }, NOTHING, () => {
    throw new BrineError('unsupported', reason)
  })
}

/** A minion wraps a value that only some may read. */
function toMineItem([name, value]: [Value, Value]): MineItem {
  if (typeof name !== 'string') throw new BrineError('invalid', 'the name of a mine entry must be text')
  if (!(value instanceof Dict) || !value.has('__saltmine_acl__')) return { name, value }
  const { __data__: data, allow_tgt: target, allow_tgt_type: targetType } = readFields(MINE_ITEM, value, 'mine entry')
  return { name, value: data, readers: target === undefined ? undefined : { target, targetType } }
}
