import { remember } from '../../../shared/base/collections/remember.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { type Args, defaulted, optional } from '../../../shared/data/params/params.ts'
import { flag, text } from '../../../shared/data/params/types.ts'
import { defineBackend } from '../../api/backend.ts'
import { longOptions, requireOperand } from '../../process/arguments.ts'
import { runChecked, runTool } from '../../process/run-tool.ts'

export const GEM_BIN = { gem_bin: optional(text, 'The path of the gem program.') }

export const GEM_OPTIONS = {
  version: optional(text, 'A version, or requirements such as `>= 1.2, < 2`.'),
  rdoc: defaulted(flag, false, 'Build the HTML documentation.'),
  ri: defaulted(flag, false, 'Build the ri documentation.'),
  pre_releases: defaulted(flag, false, 'Accept versions that are not final.'),
  proxy: optional(text, 'An HTTP proxy.'),
  source: optional(text, 'A further source of gems.'),
}

/** `ruby` chooses among the Rubies of RVM or rbenv. `gem_bin` does that job. */
export const UNSUPPORTED = ['ruby']

interface Ruby {
  readonly gem_bin?: string
  readonly user?: string
}

export const gems = defineBackend(() => {
  const listings = new Map<string, Promise<Map<string, string[]>>>()
  const gem = (args: readonly string[], { gem_bin = 'gem', user }: Ruby, env?: NodeJS.ProcessEnv) =>
    [[gem_bin, ...args], { user, realPipes: true, env: { LC_ALL: 'C.UTF-8', ...env } }] as const

  return {
    read: {
      installed(ruby: Ruby): Promise<Map<string, string[]>> {
        const key = JSON.stringify([ruby.gem_bin, ruby.user])
        return remember(listings, key, () => runChecked(...gem(['list', '--local'], ruby)).then(parseList))
      },

      async hasVersion(name: string, version: string, ruby: Ruby): Promise<boolean> {
        const args = ['list', '--installed', '--exact', `--version=${version}`, requireOperand(name, 'gem')]
        const { stdout, stderr } = await runTool(...gem(args, ruby))
        if (!/^(true|false)$/m.test(stdout))
          throw new BrineError('failed', `gem failed: ${stderr.trim().split('\n', 2).join(' ')}`)
        return stdout.trim() === 'true'
      },
    },
    write: {
      install(names: readonly string[], options: Ruby & Args<typeof GEM_OPTIONS>): Promise<string> {
        listings.clear()
        const { version, source, proxy } = options
        const document = (['rdoc', 'ri'] as const).filter((kind) => options[kind]).join() || undefined
        const flags = longOptions({
          version,
          source,
          document,
          'no-document': !document,
          prerelease: options.pre_releases,
        })
        const env = proxy ? { http_proxy: proxy, https_proxy: proxy } : {}
        return runChecked(
          ...gem(['install', ...names.map((name) => requireOperand(name, 'gem')), ...flags], options, env),
        )
      },

      /** Every version, with its programs. Fails rather than asks if another gem depends on it. */
      uninstall(names: readonly string[], ruby: Ruby): Promise<string> {
        listings.clear()
        const flags = ['--all', '--executables', '--abort-on-dependent']
        return runChecked(...gem(['uninstall', ...names.map((name) => requireOperand(name, 'gem')), ...flags], ruby))
      },
    },
    forget: () => listings.clear(),
  }
})

/** Lines such as `json (2.7.1 x86_64-linux, default: 2.6.3)`. */
export function parseList(output: string): Map<string, string[]> {
  const listed = output.matchAll(/^(\S+) \((.+)\)$/gm)
  return new Map(
    Array.from(listed, ([, name = '', versions = '']) => [name, versions.match(/(?<!\S)\d[^\s,]*/g) ?? []]),
  )
}
