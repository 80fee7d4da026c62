import { defaulted, optional } from '../../shared/data/params/params.ts'
import {
  anything,
  dict,
  either,
  flag,
  integer,
  mapOf,
  oneOrMore,
  refine,
  text,
} from '../../shared/data/params/types.ts'
import { str } from '../../shared/data/values/repr.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { textOrOff } from '../api/argument-types.ts'
import type { Request } from './system/transaction.ts'

/** Variables as a dict, or as a list of dicts. */
export const environment = refine(
  oneOrMore(mapOf(text)),
  'a dict of variables, or a list of such',
  (maps): NodeJS.ProcessEnv => Object.fromEntries(maps.flatMap((map) => [...map])),
)

const packageList = refine(
  oneOrMore(either(text, dict)),
  'a list, each a name or a dict from name to version',
  (items): Request[] | undefined => {
    const entries = items.flatMap((item): [Value, Value][] => (typeof item === 'string' ? [[item, null]] : [...item]))
    const requests = entries.map(([name, version]) => {
      const written = version === null ? '' : textOrOff.read(version)
      return written === undefined ? undefined : requestFor(str(name), written)
    })
    return requests.every((request) => request !== undefined) ? requests : undefined
  },
)

/** apt's own `name=version` is understood too. */
export function requestFor(name: string, version: string | undefined): Request {
  const [, bareName = name, pinned] = /^([^=\s<>]+)=([^=]+)$/.exec(name) ?? []
  return { name: bareName, version: version?.trim() || pinned }
}

export const TARGETS = {
  version: optional(textOrOff, 'A version, a glob, or comparisons such as `>=1.2,<2`.'),
  pkgs: optional(packageList, 'Several packages, instead of `name`. Each is a name, or `name: version`.'),
  normalize: defaulted(flag, true, 'Has no effect: a name means the same with and without the native architecture.'),
  ignore_epoch: optional(
    flag,
    'Compare versions without their epochs. By default, only when asking for equality with no epoch.',
  ),
}

export const SELECTION = {
  fromrepo: optional(textOrOff, 'With apt, the release to prefer. With dnf or zypper, the repository to take it from.'),
  enablerepo: optional(oneOrMore(text), 'With dnf, repositories to use although they are disabled.'),
  disablerepo: optional(oneOrMore(text), 'With dnf, repositories to leave out.'),
  disableexcludes: optional(text, 'With dnf, whose excludes to ignore: `all`, `main` or a repository.'),
  setopt: optional(
    refine(oneOrMore(text), 'text, or a list of such', (items) => items.flatMap((item) => item.split(/,(?=[^,]*=)/))),
    'With dnf, settings as `name=value`.',
  ),
}

export const CACHE_VALID_TIME = {
  cache_valid_time: optional(integer, 'With apt, skip the refresh if the last was fewer seconds ago than this.'),
}

export const TRANSACTION = {
  ...SELECTION,
  skip_verify: defaulted(flag, false, 'Accept packages without a valid signature.'),
  install_recommends: optional(flag, "Whether to install recommended packages. By default, the system's setting."),
  force_conf_new: defaulted(flag, false, "With apt, take the package's version of an edited configuration file."),
  force_yes: defaulted(flag, false, 'With apt, go ahead even with changes that it finds dangerous.'),
  env: optional(environment, 'Variables for the package manager.'),
}

export const INSTALLATION = {
  ...TRANSACTION,
  ...CACHE_VALID_TIME,
  only_upgrade: defaulted(flag, false, 'Leave out packages that are not installed yet.'),
  update_holds: optional(
    flag,
    'Change a held package, and hold it again. By default true with apt and false with the others.',
  ),
  debconf: optional(text, 'A path or URL of debconf answers to load first.'),
}

export const SOURCES = {
  sources: optional(
    refine(
      oneOrMore(mapOf(text)),
      'a list of dicts from name to path or URL',
      (maps) => new Map(maps.flatMap((map) => [...map])),
    ),
    'Package files to install, each as `name: path or URL`.',
  ),
  verify_ssl: defaulted(flag, true, 'Check the certificate of an https source.'),
  saltenv: optional(text, 'The environment of `salt://` sources.'),
}

export const WINDOWS_ONLY = {
  report_reboot_exit_codes: optional(anything, 'Has no effect on Linux.'),
  extra_install_flags: optional(anything, 'Has no effect on Linux.'),
}
