import { remember } from '../../../shared/base/collections/remember.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defineBackend } from '../../api/backend.ts'
import { hostFiles } from '../../files/backend.ts'
import { requireOperand } from '../../process/arguments.ts'
import { GIT_NEVER_PROMPTS, runChecked, runTool } from '../../process/run-tool.ts'

interface Place {
  /** A project's folder. Without one, packages are global. */
  readonly dir?: string
  readonly user?: string
  readonly registry?: string
  readonly env?: NodeJS.ProcessEnv
}

type Dependency = { version?: string; resolved?: string; missing?: boolean; invalid?: string }

/** `name`, `name@range` or `@scope/name@tag`. Anything else is a path or URL. */
const SPECIFIER = /^((?:@[\w.-]+\/)?\w[\w.-]*)(?:@([^/:]+))?$/

export const npm = defineBackend((context) => {
  const listings = new Map<string, Promise<Map<string, Dependency>>>()

  function invocation(args: readonly string[], { dir, user, registry, env }: Place) {
    if (dir !== undefined && !context.use(hostFiles).read.isDirectory(dir))
      throw new BrineError('not_found', `the folder ${dir} does not exist`)
    const quiet = {
      npm_config_update_notifier: 'false',
      npm_config_audit: 'false',
      npm_config_fund: 'false',
      ...GIT_NEVER_PROMPTS,
    }
    // Without --prefix, npm would settle in the nearest folder above that has a package.json.
    const argv = ['npm', dir === undefined ? '--global' : `--prefix=${dir}`, ...args] as const
    return [
      argv,
      {
        user,
        cwd: dir,
        realPipes: true,
        env: { ...quiet, ...(registry && { npm_config_registry: registry }), ...env },
      },
    ] as const
  }

  /** The status says only whether the tree has problems, and those are in the output. */
  async function ls(place: Place, ...specifiers: string[]): Promise<Map<string, Dependency>> {
    const [argv, options] = invocation(['ls', '--json', '--depth=0', '--logs-max=0', ...specifiers], place)
    const { stdout, stderr } = await runTool(argv, options)
    if (!stdout.startsWith('{')) throw new BrineError('failed', `npm ls failed: ${stderr.trim()}`)
    return new Map(Object.entries<Dependency>(JSON.parse(stdout).dependencies ?? {}))
  }

  function dependencies(place: Place): Promise<Map<string, Dependency>> {
    return remember(listings, JSON.stringify([place.dir, place.user, place.env]), () => ls(place))
  }

  async function change(verb: string, specifiers: readonly string[], place: Place): Promise<string> {
    listings.clear()
    return runChecked(...invocation([verb, ...specifiers.map((each) => requireOperand(each, 'npm package'))], place))
  }

  return {
    read: {
      dependencies,

      async isSatisfied(specifier: string, place: Place): Promise<boolean> {
        const installed = await dependencies(place)
        const [, name, wanted] = SPECIFIER.exec(requireOperand(specifier, 'npm package')) ?? []
        if (name === undefined)
          return [...installed.values()].some(({ resolved }) => resolved && sameOrigin(resolved, specifier))
        const version = installed.get(name)?.version
        if (version === undefined || wanted === undefined || wanted === version) return version !== undefined
        const isTag = /^(?!v\d|x$)[a-z]/i.test(wanted)
        if (!isTag) return (await ls(place, specifier)).has(name)
        return (await runChecked(...invocation(['view', specifier, 'version'], place))).trim() === version
      },
    },
    write: {
      /** With no specifiers, installs what the project's package.json asks for. */
      install: (specifiers: readonly string[], place: Place) => change('install', specifiers, place),
      uninstall: (name: string, place: Place) => change('uninstall', [name], place),
    },
    forget: () => listings.clear(),
  }
})

/** npm records a path as relative, and a repository by another protocol and with its commit. */
function sameOrigin(resolved: string, specifier: string): boolean {
  const core = (address: string) => address.replace(/^[\w+]+:(\/\/)?(git@)?|#.*$/g, '').replace(/^(\.*\/)+|\.git$/g, '')
  return `/${core(resolved)}`.endsWith(`/${core(specifier)}`) || `/${core(specifier)}`.endsWith(`/${core(resolved)}`)
}
