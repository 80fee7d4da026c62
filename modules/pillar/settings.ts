import { COMMON_OPTIONS } from '../../shared/config/common-options.ts'
import { PILLAR_OPTIONS } from '../../shared/config/pillar-options.ts'
import { readOptions } from '../../shared/config/read-options.ts'
import { SECRET_OPTIONS } from '../../shared/config/secret-options.ts'
import { STATE_OPTIONS } from '../../shared/config/state-options.ts'
import { withServedRoots } from '../../shared/config/tree-options.ts'
import { type Args, optional, required } from '../../shared/data/params/params.ts'
import { text } from '../../shared/data/params/types.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import type { PillarQuery } from '../api/agent.ts'
import { type ExternalSource, readExternalSources } from './external/sources.ts'

const OPTIONS = {
  ...PILLAR_OPTIONS,
  ...SECRET_OPTIONS,
  file_roots: COMMON_OPTIONS.file_roots,
  fileserver_backend: COMMON_OPTIONS.fileserver_backend,
  nodegroups: COMMON_OPTIONS.nodegroups,
  state_top: STATE_OPTIONS.state_top,
  env_order: STATE_OPTIONS.env_order,
  cachedir: required(text, 'Each role has its own default.'),
  data_dir: optional(text, 'The same.'),
}

/** Options that hold the master's own credentials. Any other option is there for templates to read, as in Salt. */
const SECRET_OPTION =
  /^(cluster_secret|redis_(url|password|sentinel.*)|ext_pillar|external_auth|auth\.(ldap\.bindpw|oidc\.client_secret)|webhook_(url|headers)|(signing_)?key_pass|git(fs|_pillar)_(pass.*|user|remotes))$/

export interface PillarSettings extends Args<typeof OPTIONS> {
  readonly externalSources: readonly ExternalSource[]
  /** What templates see as `opts`, before a request's own options are added. */
  readonly publicOpts: Dict
  readonly privateOpts: Dict
}

export function readPillarSettings(opts: Dict): PillarSettings {
  const options = withServedRoots(readOptions(OPTIONS, opts))
  return {
    ...options,
    externalSources: readExternalSources(options.ext_pillar, options.exclude_ext_pillar),
    publicOpts: withoutCredentials(opts),
    privateOpts: opts,
  }
}

function withoutCredentials(opts: Dict): Dict {
  const shown = new Dict([...opts].filter(([name]) => !SECRET_OPTION.test(str(name))))
  const vault = opts.get('vault')
  if (vault instanceof Dict)
    shown.set('vault', new Dict([...vault].filter(([name]) => name !== 'auth' && name !== 'keys')))
  return shown
}

/** Whose pillar is compiled, and from where. */
export interface Subject {
  readonly id: string
  readonly grains: Dict
  readonly saltenv?: string
  readonly pillarenv?: string
}

export function subjectOf(settings: PillarSettings, id: string, grains: Dict, query: PillarQuery): Subject {
  const { saltenv } = query
  const pillarenv = query.pillarenv ?? (settings.pillarenv_from_saltenv ? saltenv : settings.pillarenv)
  return { id, grains: grains.copy().set('id', id), saltenv, pillarenv: pillarenv || undefined }
}

/** The only entries of `opts` that differ between requests. */
export function subjectOpts({ id, saltenv, pillarenv }: Subject): Dict {
  return Dict.of({ id, minion_id: id, saltenv: saltenv ?? null, pillarenv: pillarenv ?? null })
}
