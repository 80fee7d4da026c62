// Preloaded into a minion: the name master.test has the address that a file holds at the moment.
import dns from 'node:dns'
import { readFileSync } from 'node:fs'

const { lookup } = dns.promises
dns.promises.lookup = (host, options) =>
  lookup(host === 'master.test' ? readFileSync(process.env.MASTER_ADDRESS_FILE, 'utf8') : host, options)
