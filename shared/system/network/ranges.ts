import { type Address, contains, type Network, requireNetwork } from './address.ts'

/** Parses at first use, since every command loads this and few ask. */
function within(ranges: string): (address: Address) => boolean {
  let networks: Network[] | undefined
  return (address) => {
    networks ??= ranges.trim().split(/\s+/).map(requireNetwork)
    return networks.some((network) => contains(network, address))
  }
}

export const isLoopback = within('127.0.0.0/8 ::1/128')

/** Python's sense of private: whatever IANA lists as not reachable from the internet, but for 100.64.0.0/10. */
export const isPrivate = within(`
  0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 192.168.0.0/16
  198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4
  ::1/128 ::/128 ::ffff:0:0/96 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10
`)

export const isLinkLocal = within('169.254.0.0/16 fe80::/10')
export const isSiteLocal = within('fec0::/10')
export const isMulticast = within('224.0.0.0/4 ff00::/8')

/** What the IETF has kept back from any use. */
export const isReserved = within('240.0.0.0/4 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9')
