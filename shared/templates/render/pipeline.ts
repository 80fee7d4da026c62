import { INSTALL_SALT } from '../../config/python-options.ts'

const RENDERERS = ['jinja', 'yaml', 'json', 'gpg', 'py'] as const
export type RendererName = (typeof RENDERERS)[number]

export function isBuiltInRenderer(name: string): name is RendererName {
  return RENDERERS.some((each) => each === name)
}

export function notBuiltInReason(name: string): string {
  return `Brine does not support the renderer '${name}'; it has ${RENDERERS.join(', ')}. For others, ${INSTALL_SALT}`
}

/** One renderer of a pipeline, with the words that follow its name. */
interface Step {
  readonly name: string
  readonly argline: string
}

/** Such as `yaml_jinja`, for `jinja|yaml`. */
const OLD_FORM = /^(yaml|json|yamlex)_(jinja|mako|wempy)$/

/** The first line, if it names renderers. `#!/bin/sh` does not. */
export function shebangOf(text: string): string | undefined {
  return /^#!(?!\/).*/.exec(text)?.[0]
}

/** The renderers that a file's `#!` line names, or else those of `fallback`. */
export function pipelineOf(text: string, fallback: () => string): Step[] {
  const pipeline = (shebangOf(text)?.slice(2) ?? fallback()).trim().replace(OLD_FORM, '$2|$1')
  return pipeline.split('|').map((part) => {
    const [name = '', ...words] = part.trim().split(/\s+/)
    return { name, argline: words.join(' ') }
  })
}
