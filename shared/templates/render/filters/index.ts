import type { MaybePromise } from '../../../base/async/maybe-promise.ts'
import { andThen } from '../../../base/async/maybe-promise.ts'
import { textOf } from '../../../data/python/expect.ts'
import { isLongEnough } from '../../../secrets/forms.ts'
import { BUILTIN_FILTERS } from '../../jinja/builtins/filters/index.ts'
import type { Lookup } from '../../jinja/runtime/environment.ts'
import { type Native, native } from '../../jinja/values/native.ts'
import type { RenderScope } from '../../scope.ts'
import { COLLECTION_FILTERS } from './collections.ts'
import { COMBINATORIC_FILTERS } from './combinatorics.ts'
import { followSecret } from './follow-secrets.ts'
import { NESTED_KEY_FILTERS } from './nested-keys.ts'
import { REGEX_FILTERS } from './regex.ts'
import { SERIALIZER_FILTERS } from './serializers.ts'
import { TEXT_FILTERS } from './text.ts'

const FUNCTIONS = new Map([
  ['which', 'cmd.which'],
  ['file_hashsum', 'file.get_hash'],
  ['http_query', 'http.query'],
])

/** Filters that few trees use, or that need a library, are loaded by the first call of one. */
function lazily<const Name extends string>(
  load: () => Promise<Record<NoInfer<Name>, Native>>,
  names: readonly Name[],
): [string, Native][] {
  let family: MaybePromise<Record<Name, Native>> | undefined
  function loaded(): MaybePromise<Record<Name, Native>> {
    // Once they have loaded, calls need no promise.
    family ??= load().then((filters) => {
      family = filters
      return filters
    })
    return family
  }
  return names.map((name) => [name, (...call) => andThen(loaded(), (filters) => filters[name](...call))])
}

const FILTERS = new Map<string, Native>([
  ...[
    COLLECTION_FILTERS,
    COMBINATORIC_FILTERS,
    NESTED_KEY_FILTERS,
    REGEX_FILTERS,
    SERIALIZER_FILTERS,
    TEXT_FILTERS,
  ].flatMap((family) => Object.entries(family)),
  ...lazily(
    async () => (await import('./addresses.ts')).ADDRESS_FILTERS,
    [
      'is_ip',
      'is_ipv4',
      'is_ipv6',
      'ipaddr',
      'ipv4',
      'ipv6',
      'ipwrap',
      'ip_host',
      'network_hosts',
      'network_size',
      'filter_by_networks',
      'mac_str_to_bytes',
    ],
  ),
  ...lazily(
    async () => (await import('./digests.ts')).DIGEST_FILTERS,
    ['md5', 'sha1', 'sha256', 'sha512', 'hmac', 'hmac_compute', 'uuid'],
  ),
  ...lazily(
    async () => (await import('./host.ts')).HOST_FILTERS,
    ['is_empty', 'is_text_file', 'is_bin_file', 'list_files', 'get_uid', 'dns_check'],
  ),
  ...lazily(
    async () => (await import('./random.ts')).RANDOM_FILTERS,
    ['random_str', 'random_hash', 'rand_str', 'random_sample', 'random_shuffle', 'gen_mac'],
  ),
  ...lazily(async () => (await import('./dates.ts')).DATE_FILTERS, ['strftime', 'date_format']),
  ...lazily(async () => (await import('./json-query.ts')).QUERY_FILTERS, ['json_query']),
  ...lazily(async () => (await import('./xml.ts')).XML_FILTERS, ['xml']),
])

/** Jinja's filters, with those that Salt adds or puts in their place. */
export function saltFilters(scope: RenderScope): Lookup<Native> {
  return {
    get(name) {
      const filter = FILTERS.get(name) ?? functionFilter(name, scope) ?? BUILTIN_FILTERS.get(name)
      return filter && followingSecrets(filter, scope)
    },
  }
}

/** The filter of this name, if it is an execution function by another name. */
function functionFilter(name: string, scope: RenderScope): Native | undefined {
  const fun = FUNCTIONS.get(name)
  if (fun === undefined) return undefined
  return native(['*args', '**kwargs'], (args, kwargs) => {
    scope.noteImpure(`the ${name} filter`)
    return scope.functions.call(fun, args, kwargs)
  })
}

function followingSecrets(filter: Native, scope: RenderScope): Native {
  if (scope.secrets === undefined || (scope.secrets.isEmpty && scope.noteFiltered === undefined)) return filter
  return (name, positional, named, context) =>
    andThen(filter(name, positional, named, context), (output) => {
      const given = textOf(positional[0] ?? null)
      const made = output instanceof Uint8Array ? output : textOf(output)
      if (given === undefined || made === undefined || made === given) return output
      if (typeof made === 'string' && !isLongEnough(made)) return output
      scope.noteFiltered?.(given, made)
      followSecret(scope, given, made)
      return output
    })
}
