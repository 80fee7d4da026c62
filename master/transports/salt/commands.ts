import * as z from 'zod'
import { BrineError, hasCode } from '../../../shared/base/errors/brine-error.ts'
import { encodeValue } from '../../../shared/data/values/codec.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import {
  MAX_EVENT_BYTES,
  MAX_MINE_ENTRIES,
  MAX_MINE_ENTRY_BYTES,
  MAX_TAG_LENGTH,
} from '../../../shared/protocol/limits.ts'
import type { Answer } from '../../../shared/protocol/messages.ts'
import type { MineEntry } from '../../../shared/protocol/mine.ts'
import { isJid } from '../../../shared/protocol/names.ts'
import { toPayload } from '../../../shared/protocol/payload.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { MinionServices } from '../services.ts'
import { type Command, command, Prepared, type Traits } from './command.ts'
import { encodeGrains, withinLimit } from './conversions.ts'
import { ENVIRONMENT, fileCommands } from './file-commands.ts'
import { peerCommands } from './peer-commands.ts'
import { pushCommand } from './push-command.ts'
import { type ReturnSetup, returnCommand } from './returns.ts'
import type { Trees } from './trees.ts'
import { DICT, readFields, TARGET, TARGET_TYPE, VALUE } from './wire/fields.ts'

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
const NAME = z.string().max(255)
const TAG = z.string().min(1).max(MAX_TAG_LENGTH)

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

interface CommandSetup extends ReturnSetup, Omit<MinionServices, 'jobs' | 'files'> {
  readonly trees: Trees
  readonly settings: Dict
  readonly log: Logger
}

/** All that a Salt minion can ask. Keys, tokens, and whatever `peer` and `peer_run` do not grant are on the operators' socket. */
export function saltCommands(setup: CommandSetup): ReadonlyMap<string, Command> {
  const { trees, settings } = setup
  const table: Record<string, Command> = {
    ...fileCommands(trees),
    ...mineCommands(setup),
    ...peerCommands(setup),
    _pillar: pillarCommand(setup),
    _return: returnCommand(setup),
    _minion_event: eventCommand(setup),
    _file_recv: pushCommand(setup),
    _master_opts: command({ lane: 'file' }, NOTHING, async (_load, { sender }) => {
      const { environments } = await trees.of(sender)
      const options = Dict.of({ file_roots: new Dict(environments.map((name) => [name, []])) })
      for (const [name, fallback] of Object.entries(STATE_OPTION_DEFAULTS))
        options.set(name, settings.get(name) ?? fallback)
      return options
    }),
    _master_tops: topsCommand(setup),
    // Every minion from 3008 on sends this at its start, most with nothing in it.
    _register_resources: command({ lane: 'event' }, z.object({ resources: DICT.optional() }), ({ resources }) => {
      if (resources?.size) throw new BrineError('unsupported', "Salt's resources are not supported")
      return true
    }),
    revoke_auth: unsupported('a minion cannot delete its own key'),
    _syndic_return: unsupported('syndics are not supported'),
  }
  return new Map(Object.entries(table))
}

function pillarCommand({ pillar, grains, trees, secrets, threads }: CommandSetup): Command {
  async function compile(id: string, load: z.output<typeof PILLAR>, ticket: string): Promise<Answer<'pillar'>> {
    if (load.ext !== undefined) throw new BrineError('unsupported', "a minion cannot choose the pillar's sources")
    // A run goes on while the store takes no writes, and the next request brings the grains again.
    await grains.update(id, encodeGrains(id, load.grains)).catch((error: unknown) => {
      if (!hasCode(error, 'unavailable')) throw error
    })
    const query = { saltenv: load.saltenv, pillarenv: load.pillarenv, refresh: load.clean_cache }
    const answer = await pillar.answer({
      id,
      grains: load.grains,
      query,
      ticket,
      revision: await trees.forPillar(id, load.saltenv),
    })
    if (answer.commits !== undefined) await trees.notePillar(id, answer.commits)
    return answer
  }

  return command({ lane: 'pillar', confidential: true }, PILLAR, async (load, { sender: { id }, nonce, recipient }) => {
    const override = load.pillar_override && encodeValue(load.pillar_override)
    const seal = (compiled: Answer<'pillar'>) =>
      threads.pillar.run('sealPillar', {
        pillar: compiled,
        grains: encodeValue(load.grains),
        override,
        nonce,
        recipient,
      })
    try {
      const sealed = await seal(await compile(id, load, nonce))
      await secrets.note(id, sealed.secrets)
      return new Prepared('reply', sealed.reply)
    } catch (error) {
      // A minion keeps whatever it is given, so after a passing failure it is left to ask again.
      if (!(error instanceof BrineError) || error.code === 'unavailable') throw error
      const { reply } = await seal({ parts: [encodeValue(Dict.of({ _errors: [error.message] }))], secrets: [] })
      return new Prepared('reply', reply)
    }
  })
}

/** The minion sends all its options. Of those, only the grains are used: its id is the one that it has proved. */
function topsCommand({ tops }: CommandSetup): Command {
  if (!tops.isConfigured) return command({ lane: 'file' }, NOTHING, () => new Dict())
  return command({ lane: 'pillar' }, z.object({ opts: DICT }), async ({ opts: sent }, { sender: { id } }) => {
    const grains = sent.get('grains')
    return new Dict(await tops.assignedTo({ id, grains: (grains instanceof Dict ? grains : new Dict()).set('id', id) }))
  })
}

function eventCommand({ events: bus, secrets, threads }: CommandSetup): Command {
  return command(WRITES, EVENTS, async ({ tag, data, grains, events = [] }, { sender: { id }, nonce }) => {
    const fields = fieldsOf(data)
    if (grains !== undefined) fields.set('grains', grains)
    const batch = events.map((event) => {
      const batched = readFields(BATCHED_EVENT, event, 'event')
      return { tag: batched.tag, fields: fieldsOf(batched.data ?? event) }
    })
    const encoded = (tag === undefined ? batch : [{ tag, fields }, ...batch]).map((event) => ({
      tag: event.tag,
      data: withinLimit(encodeValue(event.fields), MAX_EVENT_BYTES, 'an event'),
    }))
    // `event.send` names the job that called it, which is how a chain of reactions is counted.
    const sentBy = fields.get('__pub_jid')
    const jid = typeof sentBy === 'string' && isJid(sentBy) ? sentBy : undefined
    const masked = await threads.bulk.run('maskEvents', { events: encoded, secrets: await secrets.of(id) })
    await Promise.all(masked.map((event, index) => bus.receive(id, { ...event, jid, ticket: `${nonce}/${index}` })))
    return true
  })
}

/** An event's data is a dict in Brine. That of a minion's start is a sentence. */
function fieldsOf(data: Value): Dict {
  return data instanceof Dict ? data : Dict.of({ data: data ?? undefined })
}

function mineCommands({ mine, threads }: CommandSetup): Record<string, Command> {
  return {
    _mine: command(WRITES, MINE_UPDATE, async ({ data, clear }, { sender }) => {
      await mine.write(sender.id, { put: Array.from(data, toMineEntry), remove: clear ? 'all' : [] })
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
      const findings = await mine.read({ target: tgt, targetType: tgt_type, names }, sender.id)
      const byName = typeof fun !== 'string' || names.length > 1
      return new Prepared('packed', await threads.bulk.run('packMine', { findings, byName }))
    }),
  }
}

function unsupported(reason: string): Command {
  return command({ lane: 'event' }, NOTHING, () => {
    throw new BrineError('unsupported', reason)
  })
}

/** A minion wraps a value that only some may read. */
function toMineEntry([name, value]: [Value, Value]): MineEntry {
  const { data: checked } = NAME.safeParse(name)
  if (checked === undefined)
    throw new BrineError('invalid', 'the name of a mine entry must be text of at most 255 characters')
  const wrapped = value instanceof Dict && value.has('__saltmine_acl__') ? value : Dict.of({ __data__: value })
  const { __data__: data, allow_tgt: target, allow_tgt_type: targetType } = readFields(MINE_ITEM, wrapped, 'mine entry')
  const payload = withinLimit(toPayload(data), MAX_MINE_ENTRY_BYTES, 'a mine entry')
  return { name: checked, payload, readers: target === undefined ? undefined : { target, targetType } }
}
