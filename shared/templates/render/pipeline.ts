import { BrineError } from '../../base/errors/brine-error.ts'
import { SourceError } from '../../base/errors/source-error.ts'

const RENDERERS = ['jinja', 'yaml', 'json', 'gpg', 'py'] as const
export type RendererName = (typeof RENDERERS)[number]

const OLD_NAMES = new Map([
  ['yaml_jinja', 'jinja|yaml'],
  ['json_jinja', 'jinja|json'],
])

/** The first line, if it names renderers. `#!/bin/sh` does not. */
export function shebangOf(text: string): string | undefined {
  return /^#!(?!\/).*/.exec(text)?.[0]
}

/** The renderers that a file's `#!` line names, or else those of `fallback`. */
export function pipelineOf(file: string, text: string, fallback: () => string): RendererName[] {
  const shebang = shebangOf(text)
  const pipeline = (shebang?.slice(2) ?? fallback()).trim()
  return (OLD_NAMES.get(pipeline) ?? pipeline).split('|').map((part) => {
    const [word] = part.trim().split(/\s/)
    const name = RENDERERS.find((renderer) => renderer === word)
    if (name !== undefined) return name
    const reason = `Brine does not support the renderer '${word}'; it has ${RENDERERS.join(', ')}`
    if (shebang === undefined) throw new BrineError('unsupported', reason)
    throw new SourceError('unsupported', reason, { file, line: 1, excerpt: shebang })
  })
}
