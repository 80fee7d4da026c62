import { type Args, defaulted, optional } from '../../../shared/data/params/params.ts'
import {
  anything,
  dict,
  either,
  flag,
  number,
  oneOf,
  oneOrMore,
  refine,
  text,
} from '../../../shared/data/params/types.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { textOrOff } from '../../api/argument-types.ts'
import { environment } from '../params.ts'

/** A comma also separates the specifiers of one requirement, and its extras. */
export const requirementList = refine(oneOrMore(text), 'text with commas, or a list', (items) =>
  items.flatMap((item) => item.split(/,(?!\s*[<>=!~]|[^[]*\])/)).flatMap((item) => item.trim() || []),
)

const extraArguments = refine(oneOrMore(either(text, dict)), 'a list, each an argument or `option: value`', (items) =>
  items.flatMap((item) => (typeof item === 'string' ? item : [...item].flat().map(str))),
)

export const PYTHON = {
  bin_env: optional(text, "A virtualenv, or the path of a pip or a Python. By default, the system's python3."),
  user: optional(text, 'The user that runs pip.'),
  cwd: optional(text, 'The folder to run pip in.'),
  env_vars: optional(environment, 'Variables for pip.'),
  use_vt: optional(anything, 'Has no effect.'),
}

export const CONNECTION = {
  log: optional(text, "A file for pip's log."),
  proxy: optional(
    textOrOff,
    'A proxy, as `user:password@host:port`. By default `proxy_host`, and with False not that either.',
  ),
  timeout: optional(number, 'Seconds to wait for a socket.'),
  extra_args: optional(extraArguments, 'More arguments for pip.'),
}

export const INDEX = {
  index_url: optional(text, 'The index to use.'),
  extra_index_url: optional(oneOrMore(text), 'More indexes.'),
  find_links: optional(requirementList, 'Pages or folders that hold packages.'),
  no_index: defaulted(flag, false, 'Look only in `find_links`.'),
  trusted_host: optional(oneOrMore(text), 'Hosts to trust without valid https.'),
  cert: optional(text, 'A bundle of certificate authorities.'),
  pre_releases: defaulted(flag, false, 'Accept versions that are not final.'),
  no_deps: defaulted(flag, false, 'Leave out dependencies.'),
  no_binary: optional(oneOrMore(text), 'Packages to build from source, or `:all:`.'),
  no_use_wheel: defaulted(flag, false, 'Build every package from source.'),
  use_wheel: optional(flag, 'Has no effect: pip prefers wheels.'),
}

export const INSTALLATION = {
  requirements: optional(requirementList, 'Requirements files, as paths or URLs.'),
  editable: optional(requirementList, 'Folders or repository URLs to install in development mode.'),
  ...PYTHON,
  ...CONNECTION,
  ...INDEX,
  target: optional(text, 'A folder to install into.'),
  source: optional(text, 'Where `editable` repositories are checked out.'),
  upgrade: defaulted(flag, false, 'Bring the packages to their newest versions.'),
  force_reinstall: defaulted(flag, false, 'Install them again on every run.'),
  ignore_installed: defaulted(flag, false, 'Install over what is there, on every run.'),
  exists_action: optional(
    oneOf('s', 'i', 'w', 'b', 'a'),
    'What to do about a path that exists: switch, ignore, wipe, back up or abort.',
  ),
  no_cache_dir: defaulted(flag, false, 'Use no cache.'),
  cache_dir: optional(text, 'Where the cache is.'),
  saltenv: optional(text, 'The environment of `salt://` requirements files.'),
}

/** pip itself has dropped these. */
export const UNSUPPORTED = [
  'mirrors',
  'build',
  'download',
  'download_cache',
  'no_install',
  'no_download',
  'install_options',
  'global_options',
  'allow_all_external',
  'allow_external',
  'allow_unverified',
  'process_dependency_links',
  'repo',
]

export type Python = Partial<Args<typeof PYTHON> & { target: string }>
export type Installation = Partial<Args<typeof INSTALLATION>> & { readonly saltenv: string }

export const VIRTUALENV = {
  venv_bin: optional(
    text,
    "The program that makes it, or `venv` for Python's own. By default virtualenv, if it is installed.",
  ),
  python: optional(text, 'The Python that it is for.'),
  system_site_packages: defaulted(flag, false, "Let it see the system's packages."),
  clear: defaulted(flag, false, 'Empty it first, on every run.'),
  prompt: optional(text, 'The prefix of the shell prompt.'),
  extra_search_dir: optional(requirementList, 'With virtualenv, folders with wheels of pip and setuptools.'),
  never_download: optional(flag, 'Has no effect: nothing is downloaded to make one.'),
  distribute: optional(flag, 'Has no effect: setuptools has replaced it.'),
  user: optional(text, 'The user that makes it.'),
}
