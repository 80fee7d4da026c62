import { once } from 'node:events'
import { connect } from 'node:net'
import type { Redis } from 'ioredis'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { replicasIn } from '../members/registry.ts'
import { isReply, parseInfo } from '../redis/connection.ts'
import { type Address, type ClusterSettings, showAddress } from '../redis/settings.ts'
import type { RedisNode, Remembered, SentinelView } from './cluster-status.ts'

export interface NodeReading extends Pick<RedisNode, 'role' | 'electable' | 'offset' | 'refusal' | 'hazards'> {
  readonly id: string
  /** Nodes that follow one primary share it. */
  readonly history: string
  readonly linked: boolean
  readonly replicas: ReturnType<typeof replicasIn>
  readonly minReplicasToWrite: number
}

export interface SentinelReading {
  readonly id: string
  readonly view: SentinelView
}

export async function readNode(redis: Redis, { requireAof }: ClusterSettings): Promise<NodeReading> {
  const [text, [, minReplicasToWrite = 0]] = await Promise.all([
    redis.info(),
    // Hosted services forbid CONFIG.
    redis.config('GET', 'min-replicas-to-write').catch(() => []) as Promise<string[]>,
  ])
  const info = parseInfo(text)
  const isPrimary = info.get('role') === 'master'
  return {
    id: info.get('run_id') ?? '',
    history: info.get('master_replid') ?? '',
    role: isPrimary ? 'primary' : 'replica',
    linked: info.get('master_link_status') === 'up',
    electable: !isPrimary && info.get('slave_priority') !== '0',
    offset: Number(info.get('master_repl_offset')),
    refusal: refusalIn(info),
    hazards: [
      ...(requireAof && info.get('aof_enabled') === '0' ? ['appendonly yes'] : []),
      ...((info.get('maxmemory_policy') ?? 'noeviction') === 'noeviction' ? [] : ['maxmemory-policy noeviction']),
    ],
    replicas: replicasIn(info),
    minReplicasToWrite: Number(minReplicasToWrite),
  }
}

function refusalIn(info: ReadonlyMap<string, string>): string | undefined {
  const limit = Number(info.get('maxmemory'))
  const used = Number(info.get('used_memory')) - Number(info.get('mem_not_counted_for_evict') ?? 0)
  if (info.get('loading') === '1') return 'it is loading its data'
  if (info.get('aof_last_write_status') === 'err') return 'it cannot write to its disk'
  return limit > 0 && used >= limit ? 'it has reached its maxmemory' : undefined
}

export async function readSentinel(sentinel: Redis, primaryName: string): Promise<SentinelReading> {
  const ask = (...words: string[]): Promise<unknown> => sentinel.call('SENTINEL', ...words)
  const [id, primary, peers, replicas] = await Promise.all([
    ask('MYID'),
    ask('MASTER', primaryName).then(fieldsOf),
    ask('SENTINELS', primaryName),
    ask('REPLICAS', primaryName),
  ]).catch((error: unknown) => {
    if (!isReply(error) || !error.message.includes('No such master')) throw error
    throw new BrineError('not_found', `it monitors no primary named '${primaryName}'; see 'redis_primary_name'`)
  })
  const view = {
    primary: remembered(primary).address,
    failingOver: /failover_in_progress/.test(primary.get('flags') ?? ''),
    quorum: Number(primary.get('quorum')),
    peers: (peers as unknown[]).map(fieldsOf).map(remembered),
    replicas: (replicas as unknown[]).map(fieldsOf).map(remembered),
  }
  return { id: String(id), view }
}

/** From a list of names and values in turn. */
function fieldsOf(reply: unknown): Map<string, string> {
  const words = (reply as unknown[]).map(String)
  return new Map(words.flatMap((word, index) => (index % 2 === 0 ? [[word, words[index + 1] ?? '']] : [])))
}

function remembered(fields: ReadonlyMap<string, string>): Remembered {
  return {
    address: showAddress({ host: fields.get('ip') ?? '', port: Number(fields.get('port')) }),
    down: /s_down|disconnected/.test(fields.get('flags') ?? ''),
  }
}

export async function isListening(address: Address, timeoutMs: number): Promise<boolean> {
  const socket = connect(address)
  return once(socket, 'connect', { signal: AbortSignal.timeout(timeoutMs) })
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy())
}
