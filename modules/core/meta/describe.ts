import type { Param } from '../../../shared/data/params/params.ts'
import { repr } from '../../../shared/data/values/repr.ts'
import type { Declaration } from '../../api/function.ts'

/** A function or state in Markdown that also reads well as plain text. It serves `sys.doc` and the reference. */
export function describe({ summary, params, unsupported = [], examples = [] }: Omit<Declaration, 'name'>): string {
  const paragraphs = [
    summary,
    Object.entries(params).map(describeParam).join('\n'),
    unsupported.length === 0 ? '' : `Not supported: ${unsupported.map((name) => `\`${name}\``).join(', ')}.`,
    ...examples.map((example) => `\`\`\`\n${example.trimEnd()}\n\`\`\``),
  ]
  return paragraphs.filter(Boolean).join('\n\n')
}

function describeParam([name, param]: [string, Param]): string {
  const stars = param.kind === 'rest' ? '*' : param.kind === 'keywords' ? '**' : ''
  const notes = [
    'type' in param && param.type.label,
    param.kind === 'required' && 'required',
    param.kind === 'defaulted' && `default \`${repr(param.fallback)}\``,
  ].filter(Boolean)
  return `- \`${stars}${name}\`${notes.length === 0 ? '' : ` (${notes.join('; ')})`}: ${param.doc}`
}
