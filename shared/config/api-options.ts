import { defaulted, optional, type Params } from '../data/params/params.ts'
import { dict, flag, mapOf, oneOf, oneOrMore, refine, text } from '../data/params/types.ts'
import { Dict } from '../data/values/dict.ts'
import { parseNetwork } from '../system/network/address.ts'
import { count, port, positive } from './common-options.ts'
import { LDAP_OPTIONS, OIDC_OPTIONS, PAM_OPTIONS } from './sign-in-options.ts'

const network = refine(text, 'an address or a subnet', parseNetwork)
const networkOrAny = refine(text, "an address, a subnet or '*'", (value) =>
  value === '*' ? value : parseNetwork(value),
)
const prefix = refine(text, 'a path that begins with a slash', (value) =>
  /^(\/[\w.~-]+)*\/?$/.test(value) ? value.replace(/\/$/, '') : undefined,
)

export const API_OPTIONS = {
  api_port: optional(port, 'The port of the HTTP API, the console and the metrics. They are off unless it is set.'),
  api_interface: defaulted(text, '127.0.0.1', 'The address that they are served on.'),
  api_ssl_crt: optional(text, 'A PEM file with their certificate and its chain. With it, they are served over TLS.'),
  api_ssl_key: optional(text, "A PEM file with that certificate's key, unless `api_ssl_crt` holds it too."),
  api_ssl_chain: optional(text, 'A PEM file with the chain, unless `api_ssl_crt` holds it too.'),
  api_root_prefix: defaulted(prefix, '/', 'The path below which they are served.'),
  api_allowed_addresses: defaulted(oneOrMore(network), [], 'If any are listed, only these addresses are answered.'),
  api_user_addresses: defaulted(
    mapOf(oneOrMore(networkOrAny)),
    new Dict(),
    'If any are listed, the addresses that each user may connect from. `*` is every other user, or any address.',
  ),
  rest_cherrypy: optional(dict, "salt-api's settings, which stand for the `api_*` options unless `api_port` is set."),
  api_max_body_bytes: defaulted(count, 1048576, 'The largest body that a request may have.'),
  api_login_failures: defaulted(
    count,
    10,
    'Wrong passwords in a minute for one name from one address. An address may send five times as many in all.',
  ),
  api_trusted_proxies: defaulted(
    oneOrMore(network),
    ['127.0.0.1', '::1'],
    'The proxies whose `X-Forwarded-For` names a client, when wrong passwords are counted.',
  ),
  netapi_enable_clients: defaulted(
    oneOrMore(text),
    [],
    'The clients that the API offers, such as `local` and `runner`.',
  ),
  external_auth: defaulted(dict, new Dict(), 'Under `ldap`, `pam`, `oidc` or `brine`, what each user or group may do.'),
  permissive_acl: defaulted(flag, false, 'Give what `external_auth` lists for `*` also to users whom it names.'),
  eauth_recheck_seconds: defaulted(
    positive,
    60,
    'The longest that a login is trusted before its account and groups are checked again.',
  ),
  token_expire: defaulted(positive, 43200, 'Seconds that a login lasts. A client may ask for fewer.'),
  ...LDAP_OPTIONS,
  ...PAM_OPTIONS,
  ...OIDC_OPTIONS,
} satisfies Params

export const WEBHOOK_OPTIONS = {
  webhook_url: optional(text, 'Where each finished highstate report is posted.'),
  webhook_format: defaulted(oneOf('json', 'foreman'), 'json', 'The form that it is posted in.'),
  webhook_headers: defaulted(mapOf(text), new Dict(), 'Headers to send with it, such as `Authorization`.'),
  webhook_ca_bundle: optional(text, "A PEM file of authorities to check the receiver against, in place of the host's."),
  webhook_verify_tls: defaulted(flag, true, "Check the receiver's certificate."),
  webhook_ssl_crt: optional(text, 'A PEM file with a client certificate to show the receiver.'),
  webhook_ssl_key: optional(text, "A PEM file with that certificate's key, unless `webhook_ssl_crt` holds it too."),
} satisfies Params
