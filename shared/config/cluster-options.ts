import { defaulted, optional, type Params } from '../data/params/params.ts'
import { flag, integer, oneOrMore, refine, text } from '../data/params/types.ts'
import { positive } from './common-options.ts'

const replicaCount = refine(integer, 'a whole number, zero or more', (value) => (value >= 0 ? value : undefined))
const nodeName = refine(text, 'up to 100 letters, digits and _ . : -', (value) =>
  /^[\w.:-]{1,100}$/.test(value) ? value : undefined,
)

/** With `redis_url` or `redis_sentinels`, a master is one member of a cluster. */
export const CLUSTER_OPTIONS = {
  redis_url: optional(
    text,
    "The cluster's store, as `redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]`, or `rediss://` for TLS.",
  ),
  redis_sentinels: optional(oneOrMore(text), 'In place of `redis_url`: the Sentinels, each as `HOST[:PORT]`.'),
  redis_primary_name: defaulted(text, 'brine', 'The name that the Sentinels monitor the primary under.'),
  redis_username: optional(text, 'The Redis user, unless `redis_url` names one.'),
  redis_password: optional(text, "Redis's password, unless `redis_url` has one."),
  redis_sentinel_username: optional(text, "The Sentinels' user."),
  redis_sentinel_password: optional(text, "The Sentinels' password."),
  redis_tls: defaulted(flag, false, 'Use TLS to Redis and the Sentinels, as `rediss://` does.'),
  redis_ca_file: optional(text, "The authority that signed Redis's certificates; the host's own unless set."),
  redis_cert_file: optional(text, 'The certificate to show to a Redis that asks for one.'),
  redis_key_file: optional(text, 'The private key of that certificate.'),
  redis_timeout: defaulted(positive, 3, 'Seconds of silence after which Redis counts as unreachable.'),
  redis_require_aof: defaulted(
    flag,
    true,
    'Refuse a Redis without `appendonly yes`. Turn it off only for a service that keeps its data some other way.',
  ),
  cluster_secret: optional(text, 'The same on every master and worker. It encrypts what is secret in Redis.'),
  cluster_node_name: optional(
    nodeName,
    "This machine's name in the cluster: `HOSTNAME:ret_port` for a master unless set. A worker adds `:worker` to it, or to `HOSTNAME`.",
  ),
  cluster_heartbeat_interval: defaulted(
    positive,
    2,
    'Seconds between the heartbeats of a master or worker. After three missed, it counts as silent.',
  ),
  min_replicas: optional(
    replicaCount,
    'The replicas that must have a write before it is acknowledged: 1 with Sentinels and else 0, unless set.',
  ),
} satisfies Params
