import { readlinkSync } from 'node:fs'
import { unlessSystemError } from '../../../shared/base/errors/brine-error.ts'
import { formatAddress } from '../../../shared/system/network/address.ts'
import { fromHex } from '../../grains/routes.ts'
import { host } from '../proc/counters.ts'
import { readProcesses } from '../proc/processes.ts'
import { reading } from '../reading.ts'

/** In the kernel's order, from 1. */
const TCP_STATES =
  'ESTABLISHED SYN_SENT SYN_RECV FIN_WAIT1 FIN_WAIT2 TIME_WAIT CLOSE CLOSE_WAIT LAST_ACK LISTEN CLOSING'.split(' ')

interface Endpoint {
  readonly address: string
  readonly port: number
}

interface Socket {
  readonly proto: string
  readonly local: Endpoint
  readonly remote: Endpoint
  /** Only TCP has one. */
  readonly state?: string
  readonly queued: readonly string[]
  readonly uid?: string
  readonly inode?: string
}

const hex = (digits = '0'): number => Number.parseInt(digits, 16)

function endpoint(field = ''): Endpoint {
  const [address = '', port] = field.split(':')
  return { address: formatAddress(fromHex(address.length === 8 ? 4 : 6, address, true)), port: hex(port) }
}

function readSockets(...protocols: string[]): Socket[] {
  return protocols.flatMap((proto) =>
    host
      .rows(`/proc/net/${proto}`)
      .slice(1)
      .map(([, local, remote, state, queues = '', , , uid, , inode]) => ({
        proto,
        local: endpoint(local),
        remote: endpoint(remote),
        state: proto.startsWith('tcp') ? TCP_STATES[hex(state) - 1] : undefined,
        queued: queues.split(':').map((bytes) => String(hex(bytes))),
        uid,
        inode,
      })),
  )
}

/** `pid/name` by what a descriptor links to, for the processes that this user may look into. */
function holders(): Map<string | undefined, string> {
  const held = readProcesses().flatMap(({ pid, name }) =>
    host
      .list(`/proc/${pid}/fd`)
      .map((fd) => [unlessSystemError(() => readlinkSync(`/proc/${pid}/fd/${fd}`)), `${pid}/${name}`] as const),
  )
  return new Map(held.reverse())
}

export const netstat = reading(
  'network.netstat',
  'Lists TCP and UDP sockets, with the programs that hold them.',
  () => {
    const programs = holders()
    const shown = ({ address, port }: Endpoint): string => `${address}:${port || '*'}`
    return readSockets('tcp', 'tcp6', 'udp', 'udp6').map(({ proto, local, remote, state, queued, uid, inode }) => ({
      proto,
      'recv-q': queued[1],
      'send-q': queued[0],
      'local-address': shown(local),
      'remote-address': shown(remote),
      state,
      user: uid,
      inode,
      program: programs.get(`socket:[${inode}]`) ?? '-',
    }))
  },
)

export const activeTcp = reading(
  'network.active_tcp',
  'Gives the established TCP connections, numbered from 0.',
  () => {
    const established = readSockets('tcp', 'tcp6').filter(({ state }) => state === 'ESTABLISHED')
    return new Map(
      established.map(({ local, remote }, index) => [
        index,
        { local_addr: local.address, local_port: local.port, remote_addr: remote.address, remote_port: remote.port },
      ]),
    )
  },
)
