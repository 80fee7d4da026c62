import { basename, join } from 'node:path'
import { remember } from '../../../shared/base/collections/remember.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { Args } from '../../../shared/data/params/params.ts'
import { type HttpProxy, proxyUrl } from '../../../shared/system/http/proxy.ts'
import { defineBackend } from '../../api/backend.ts'
import { configuredProxy } from '../../api/proxy.ts'
import { hostFiles } from '../../files/backend.ts'
import { longOptions, requireOperand } from '../../process/arguments.ts'
import type { Argv } from '../../process/launch.ts'
import { GIT_NEVER_PROMPTS, runChecked } from '../../process/run-tool.ts'
import { which } from '../../process/which.ts'
import type { Installation, Python, VIRTUALENV } from './params.ts'
import { canonicalName } from './requirement.ts'
import { stageRequirements } from './requirements-files.ts'

export interface Distribution {
  readonly name: string
  readonly version: string
  readonly editable_project_location?: string
}

/** By canonical name. */
export type Distributions = ReadonlyMap<string, Distribution>

/** Python's packages, through pip, and the virtual environments that hold them. */
export const python = defineBackend((context) => {
  const files = context.use(hostFiles)
  const listings = new Map<string, Promise<Distributions>>()

  function pipOf({ bin_env }: Python): Argv {
    const path = bin_env && files.read.isDirectory(bin_env) ? join(bin_env, 'bin/python') : bin_env || 'python3'
    if (which(path) === undefined) throw new BrineError('unavailable', `there is no ${path} to run pip with`)
    return /^(python|pypy)/.test(basename(path)) ? [path, '-m', 'pip'] : [path]
  }

  async function pip(args: readonly string[], options: Python & Partial<Installation>): Promise<string> {
    // Python would otherwise leave compiled copies of pip's own modules behind, even in a dry run.
    const isQuestion = !['install', 'uninstall'].includes(args[0] ?? '') || args.includes('--dry-run')
    try {
      return await runChecked([...pipOf(options), ...args], {
        user: options.user,
        cwd: options.cwd,
        realPipes: true,
        env: {
          ...(isQuestion && { PYTHONDONTWRITEBYTECODE: '1' }),
          ...(options.proxy === undefined && proxyVariables(configuredProxy(context))),
          ...variablesFor(options),
        },
      })
    } catch (error) {
      if (error instanceof BrineError && /No module named pip/.test(error.message))
        throw new BrineError('unavailable', 'pip is not installed')
      throw error
    }
  }

  /** `flags` is given a folder that is gone afterwards. */
  function withRequirements(options: Installation, flags: (scratch: string) => string[]): Promise<string> {
    return files.write.withScratchDirectory(async (scratch) => {
      const requirement = await stageRequirements(context, options, scratch)
      // Only now, so that the user cannot steer what is written there.
      for (const { path } of [...files.read.walk(scratch)].reverse())
        await files.write.setPermissions(path, { user: options.user })
      await files.write.setPermissions(scratch, { user: options.user })
      return pip([...flags(scratch), ...longOptions({ requirement }), ...(options.extra_args ?? [])], options)
    })
  }

  async function changing<T>(work: Promise<T>): Promise<T> {
    try {
      return await work
    } finally {
      listings.clear()
    }
  }

  return {
    read: {
      installed(where: Python): Promise<Distributions> {
        const key = JSON.stringify([where.bin_env, where.user, where.target, where.env_vars])
        return remember(listings, key, () =>
          pip(['list', '--format=json', ...longOptions({ path: where.target })], where).then(parseListing),
        )
      },

      /** What pip would install, by its own dry run. Undefined if it is too old to have one. */
      async pending(packages: readonly string[], options: Installation): Promise<Distribution[] | undefined> {
        const dryRun = (source: string) => [
          ...installFlags(packages, { ...options, source, log: undefined }),
          '--dry-run',
          '--quiet',
          '--report=-',
        ]
        try {
          const report = JSON.parse(await withRequirements(options, (scratch) => dryRun(join(scratch, 'src'))))
          return report.install.map(({ metadata }: { metadata: Distribution }) => ({
            name: metadata.name,
            version: metadata.version,
          }))
        } catch (error) {
          if (error instanceof BrineError && /no such option: --dry-run/.test(error.message)) return undefined
          throw error
        }
      },

      freeze: async (where: Python) => (await pip(['freeze', '--all'], where)).split('\n').filter(Boolean),
      pipVersion: async (where: Python) => (await pip(['--version'], where)).split(' ')[1],
      isVirtualenv: (path: string) => files.read.isFile(join(path, 'bin/python')),
      pythonVersion: async (path: string, user?: string) =>
        (await runChecked([join(path, 'bin/python'), '-V'], { user })).trim(),
    },

    write: {
      install: (packages: readonly string[], options: Installation) =>
        changing(withRequirements(options, () => installFlags(packages, options))),

      uninstall: (names: readonly string[], options: Installation) =>
        changing(
          withRequirements(options, () => [
            'uninstall',
            '--yes',
            ...longOptions({ log: options.log }),
            ...names.map(packageOperand),
          ]),
        ),

      createVirtualenv: (path: string, options: Args<typeof VIRTUALENV>) =>
        changing(runChecked(virtualenvCommand(path, options), { user: options.user })),
    },

    forget: () => listings.clear(),
  }
})

function parseListing(output: string): Distributions {
  const listed: Distribution[] = JSON.parse(output)
  return new Map(listed.map((distribution) => [canonicalName(distribution.name), distribution]))
}

function packageOperand(requirement: string): string {
  return requireOperand(requirement, 'Python package')
}

/** Unlike pip's own option, these let some hosts be reached directly. */
function proxyVariables(proxy: HttpProxy | undefined): NodeJS.ProcessEnv {
  if (proxy === undefined) return {}
  return { http_proxy: proxyUrl(proxy), https_proxy: proxyUrl(proxy), no_proxy: proxy.bypassed.join() }
}

/** Addresses may hold passwords, so they stay out of the arguments. */
function variablesFor({ env_vars, index_url, extra_index_url, proxy }: Partial<Installation>): NodeJS.ProcessEnv {
  return {
    LC_ALL: 'C.UTF-8',
    PIP_NO_INPUT: '1',
    PIP_DISABLE_PIP_VERSION_CHECK: '1',
    ...GIT_NEVER_PROMPTS,
    ...(index_url && { PIP_INDEX_URL: index_url }),
    ...(extra_index_url && { PIP_EXTRA_INDEX_URL: extra_index_url.join(' ').replaceAll(',', ' ') }),
    ...(proxy && { PIP_PROXY: proxy }),
    ...env_vars,
  }
}

function installFlags(packages: readonly string[], options: Installation): string[] {
  const { editable, target, upgrade, timeout, cert, log } = options
  const flags = longOptions({
    ...{ editable, target, upgrade, timeout, cert, log },
    src: options.source,
    pre: options.pre_releases,
    'find-links': options.find_links,
    'no-index': options.no_index,
    'trusted-host': options.trusted_host,
    'no-deps': options.no_deps,
    'no-binary': options.no_use_wheel ? ':all:' : options.no_binary,
    'force-reinstall': options.force_reinstall,
    'ignore-installed': options.ignore_installed,
    'exists-action': options.exists_action,
    'no-cache-dir': options.no_cache_dir,
    'cache-dir': options.cache_dir,
  })
  return ['install', ...flags, ...packages.map(packageOperand)]
}

function virtualenvCommand(path: string, options: Args<typeof VIRTUALENV>): Argv {
  const program = options.venv_bin ?? (which('virtualenv') ? 'virtualenv' : 'venv')
  const { clear, prompt } = options
  const common = [
    ...longOptions({ 'system-site-packages': options.system_site_packages, clear, prompt }),
    requireOperand(path, 'path'),
  ]
  if (/^(py)?venv$/.test(program)) return [options.python ?? 'python3', '-m', 'venv', ...common]
  return [program, ...longOptions({ python: options.python, 'extra-search-dir': options.extra_search_dir }), ...common]
}
