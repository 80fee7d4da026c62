import { BrineError } from '../base/errors/brine-error.ts'
import { defaulted, type Params } from '../data/params/params.ts'
import { integer, oneOrMore, refine, text } from '../data/params/types.ts'
import type { Dict } from '../data/values/dict.ts'
import type { HttpProxy } from '../system/http/proxy.ts'
import { readOptions } from './read-options.ts'

const portOrNone = refine(integer, 'a port number', (value) => (value >= 0 && value <= 65535 ? value : undefined))
const hostNames = refine(oneOrMore(text), 'a list of host names', (items) =>
  items.flatMap((item) => item.toLowerCase().match(/[^\s,]+/g) ?? []),
)

export const PROXY_OPTIONS = {
  proxy_host: defaulted(text, '', 'An HTTP proxy for URL sources, `http.query`, signing keys and pip.'),
  proxy_port: defaulted(portOrNone, 0, "The proxy's port."),
  proxy_username: defaulted(text, '', 'For basic authentication with the proxy.'),
  proxy_password: defaulted(text, '', 'For basic authentication with the proxy.'),
  no_proxy: defaulted(hostNames, [], 'Hosts to reach without the proxy, each exactly as URLs name it.'),
} satisfies Params

/** Undefined if the options name no proxy. */
export function proxyIn(opts: Dict): HttpProxy | undefined {
  const {
    proxy_host: host,
    proxy_port: port,
    proxy_username,
    proxy_password,
    no_proxy,
  } = readOptions(PROXY_OPTIONS, opts)
  if (host === '') return undefined
  if (port === 0) throw new BrineError('invalid', "option 'proxy_host' is set, so 'proxy_port' must be too")
  const address = `http://${/^[\da-f]*:[\da-f:.]*:[\da-f.]*$/i.test(host) ? `[${host}]` : host}:${port}`
  if (/[/@?#]/.test(host) || !URL.canParse(address))
    throw new BrineError('invalid', "option 'proxy_host' must be a host name or an address, with no scheme or port")
  const auth = proxy_username === '' ? undefined : { username: proxy_username, password: proxy_password }
  return { address, auth, bypassed: no_proxy }
}
