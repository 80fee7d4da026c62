import { messageOf } from '../../../shared/base/errors/brine-error.ts'
import type { MasterOptions } from '../../core/config.ts'
import { LastKnown } from '../members/last-known.ts'
import type { Roster } from '../members/member.ts'
import { MemberRegistry } from '../members/registry.ts'
import { askNode, askSentinel } from '../redis/connection.ts'
import { type Address, type ClusterSettings, showAddress, showStore } from '../redis/settings.ts'
import { readHeader, requireServing } from '../store/header.ts'
import type { ClusterStatus, RedisNode, Remembered, Sentinel, Server } from './cluster-status.ts'
import { Crawl, PendingProbes, type Visited } from './crawl.ts'
import { isListening, type NodeReading, readNode, readSentinel, type SentinelReading } from './probes.ts'

/** For one server, for all of them, and then for masters' ports. With the start of the command, they come to under 5 s. */
const SILENCE_MS = 1500
const CRAWL_MS = 2700
const PORT_MS = 500

/** What only a primary is asked for. */
interface StoreReading {
  readonly roster?: Roster
  readonly storeRefusal?: string
}

type NodeVisit = Visited<NodeReading & StoreReading>

/** Asks every Sentinel and Redis node directly, so it needs no master and no working store. */
export async function survey(given: ClusterSettings, options: MasterOptions): Promise<ClusterStatus> {
  const settings = { ...given, timeoutMs: SILENCE_MS }
  const { route } = settings
  const registry = new MemberRegistry(settings)
  const lastKnown = await new LastKnown(options).load()
  const pending = new PendingProbes()

  const nodes: Crawl<NodeReading & StoreReading> = new Crawl(pending, async (address) => {
    const reading = await visitNode(settings, registry, address)
    nodes.visit(...reading.replicas.map((replica) => replica.address))
    return reading
  })
  const sentinels: Crawl<SentinelReading> = new Crawl(pending, async (address) => {
    const name = route.kind === 'sentinel' ? route.name : ''
    const reading = await askSentinel(settings, address, (sentinel) => readSentinel(sentinel, name))
    const { primary, replicas, peers } = reading.view
    sentinels.visit(...peers.map((peer) => peer.address))
    nodes.visit(primary, ...replicas.map((replica) => replica.address))
    return reading
  })
  if (route.kind === 'direct') nodes.visit(showAddress(route.address))
  else sentinels.visit(...route.sentinels.map(showAddress))
  nodes.visit(...(lastKnown?.nodes ?? []))
  await pending.finish(CRAWL_MS)

  const cluster = compose(settings, nodes.servers(), sentinels.servers(), lastKnown)
  return cluster.current ? cluster : withListening(cluster)
}

function visitNode(
  settings: ClusterSettings,
  registry: MemberRegistry,
  address: Address,
): Promise<NodeReading & StoreReading> {
  return askNode(settings, address, async (redis) => {
    const reading = await readNode(redis, settings)
    if (reading.role !== 'primary') return reading
    try {
      requireServing(await readHeader(redis, settings), showStore(settings))
      return { ...reading, roster: await registry.read(redis, showAddress(address)) }
    } catch (error) {
      if (redis.status !== 'ready') throw error
      return { ...reading, storeRefusal: messageOf(error) }
    }
  })
}

function compose(
  { route, minReplicas }: ClusterSettings,
  nodeVisits: readonly NodeVisit[],
  sentinelVisits: readonly Visited<SentinelReading>[],
  lastKnown: Roster | undefined,
): ClusterStatus {
  const configured = route.kind === 'sentinel' ? route.sentinels.map(showAddress) : []
  const sentinels = sentinelVisits.map((visit) => sentinelOf(visit, configured, nodeVisits, sentinelVisits))
  const primary =
    route.kind === 'direct' ? spelling(nodeVisits, showAddress(route.address)) : primaryOf(sentinels, nodeVisits)
  const reading = nodeVisits.find(({ address }) => address === primary)?.reading
  const roster = reading?.roster ?? lastKnown
  // Nodes that only this machine's disk speaks of matter only while nothing better is known.
  const named = [
    primary,
    ...(reading?.replicas ?? []).map(({ address }) => spelling(nodeVisits, address)),
    ...sentinels.flatMap(({ view }) => (view ? [view.primary, ...view.replicas.map(({ address }) => address)] : [])),
  ]
  const areNodesListed = reading?.role === 'primary' || sentinels.some(({ view }) => view !== undefined)
  return {
    primary,
    nodes: nodeVisits
      .filter(({ address }) => !areNodesListed || named.includes(address))
      .map((each) => nodeOf(each, reading)),
    sentinels,
    minReplicas: Math.max(minReplicas, reading?.minReplicasToWrite ?? 0),
    refusal: reading?.storeRefusal,
    members: roster?.members ?? [],
    unreadable: roster?.unreadable ?? [],
    current: reading?.roster !== undefined,
    takenAt: roster?.takenAt,
  }
}

/** The one that most Sentinels name. If none answers, masters that are connected still use the node that they have. */
function primaryOf(sentinels: readonly Sentinel[], nodes: readonly NodeVisit[]): string | undefined {
  const named = sentinels.flatMap(({ view }) => view?.primary ?? [])
  const support = (address: string): number => named.filter((each) => each === address).length
  const claimants = nodes.filter(({ reading }) => reading?.role === 'primary')
  return (
    named.toSorted((a, b) => support(b) - support(a))[0] ?? (claimants.length === 1 ? claimants[0]?.address : undefined)
  )
}

function sentinelOf(
  { reading, ...server }: Visited<SentinelReading>,
  configured: readonly string[],
  nodes: readonly Server[],
  sentinels: readonly Server[],
): Sentinel {
  const respelt = (list: readonly Remembered[], servers: readonly Server[]): Remembered[] =>
    list.map(({ address, down }) => ({ address: spelling(servers, address), down }))
  const view = reading && {
    ...reading.view,
    primary: spelling(nodes, reading.view.primary),
    peers: respelt(reading.view.peers, sentinels),
    replicas: respelt(reading.view.replicas, nodes),
  }
  return { ...server, view, configured: server.aliases.some((alias) => configured.includes(alias)) }
}

function nodeOf({ reading, ...server }: NodeVisit, primary: NodeReading | undefined): RedisNode {
  if (reading === undefined) {
    // It counts towards `min_replicas` even if this machine cannot reach it, as with many hosted services.
    const inStep = primary?.replicas.some(({ address, following }) => following && server.aliases.includes(address))
    return { ...server, inStep }
  }
  const { role, electable, offset, refusal, hazards, linked, history } = reading
  return { ...server, role, electable, offset, refusal, hazards, inStep: linked && history === primary?.history }
}

function spelling(servers: readonly Server[], alias: string): string {
  return servers.find(({ aliases }) => aliases.includes(alias))?.address ?? alias
}

/** With no heartbeats to go by, an open port is all that can be learnt of a master. */
async function withListening(cluster: ClusterStatus): Promise<ClusterStatus> {
  const members = await Promise.all(
    cluster.members.map(async (member) => {
      const { host, port } = member
      return port === undefined ? member : { ...member, listening: await isListening({ host, port }, PORT_MS) }
    }),
  )
  return { ...cluster, members }
}
