import { optional, required } from '../../../shared/data/params/params.ts'
import { oneOrMore, text } from '../../../shared/data/params/types.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import * as ranges from '../../../shared/system/network/address.ts'
import {
  type Address,
  firstAddress,
  formatAddress,
  formatNetwork,
  inSubnet,
  lastAddress,
  netmask,
  requireAddress,
  requireNetwork,
  reversePointer,
} from '../../../shared/system/network/address.ts'
import { defineFunction, type ExecutionFunction } from '../../api/function.ts'

const ADDRESS = { ip_addr: required(text, 'An IPv4 or IPv6 address.') }
const CIDR = required(text, 'A network such as `10.0.0.0/8`.')

function ofAddress(
  name: string,
  summary: string,
  compute: (address: Address) => Value,
): ExecutionFunction<typeof ADDRESS> {
  return {
    name: `network.${name}`,
    summary,
    effect: 'pure',
    params: ADDRESS,
    run: ({ ip_addr }) => compute(requireAddress(ip_addr)),
  }
}

export const isPrivate = ofAddress('is_private', 'Tells whether an address is private.', ranges.isPrivate)
export const isLoopback = ofAddress('is_loopback', 'Tells whether an address is a loopback address.', ranges.isLoopback)
export const reverseIp = ofAddress('reverse_ip', "Gives the name of an address's PTR record.", reversePointer)

export const calcNet = defineFunction({
  name: 'network.calc_net',
  summary: 'Gives the network that an address is in.',
  examples: ['brine-call network.calc_net 10.1.2.3 255.255.0.0'],
  effect: 'pure',
  params: {
    ip_addr: required(text, 'An address, perhaps with `/` and a prefix length.'),
    netmask: optional(text, 'A netmask or a prefix length.'),
  },
  run: (args) =>
    formatNetwork(requireNetwork(args.netmask === undefined ? args.ip_addr : `${args.ip_addr}/${args.netmask}`)),
})

export const convertCidr = defineFunction({
  name: 'network.convert_cidr',
  summary: 'Gives the network address, netmask and broadcast address of a network.',
  effect: 'pure',
  params: { cidr: CIDR },
  run({ cidr }) {
    const network = requireNetwork(cidr)
    return {
      network: formatAddress(firstAddress(network)),
      netmask: formatAddress(netmask(network)),
      broadcast: formatAddress(lastAddress(network)),
    }
  },
})

export const ipInSubnet = defineFunction({
  name: 'network.ip_in_subnet',
  summary: 'Tells whether an address, or any of several, is in a network.',
  effect: 'pure',
  params: { ip_addr: required(oneOrMore(text), 'The addresses.'), cidr: CIDR },
  run: ({ ip_addr, cidr }) => ip_addr.some(inSubnet(cidr)),
})
