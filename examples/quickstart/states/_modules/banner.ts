import { defineFunction, required, text } from 'brine-cm'

export const boxed = defineFunction({
  name: 'banner.boxed',
  summary: 'Draw a box around a line of text.',
  params: { line: required(text, 'The text.') },
  effect: 'pure',
  run({ line }) {
    const edge = `+${'-'.repeat(line.length + 2)}+`
    return [edge, `| ${line} |`, edge].join('\n')
  },
})
