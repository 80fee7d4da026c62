import { type Address, contains, requireNetwork } from './address.ts'

function within(ranges: string): (address: Address) => boolean {
  const networks = ranges.trim().split(/\s+/).map(requireNetwork)
  return (address) => networks.some((network) => contains(network, address))
}

export const isLoopback = within('127.0.0.0/8 ::1/128')

/** Python's sense of private: whatever IANA lists as not reachable from the internet, but for 100.64.0.0/10. */
export const isPrivate = within(`
  0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 192.168.0.0/16
  198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4
  ::1/128 ::/128 ::ffff:0:0/96 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10
`)
