import { appendTo } from '../../../shared/base/collections/append-to.ts'
import { defaulted, optional, required, rest } from '../../../shared/data/params/params.ts'
import { flag, text } from '../../../shared/data/params/types.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Context } from '../../api/context.ts'
import { defineFunction } from '../../api/function.ts'
import { fileSources } from '../../files/sources/backend.ts'
import { sourceText } from '../sources.ts'
import { debconf, formatSelection } from './backend.ts'

async function byOwner(context: Context, withEmpty: boolean): Promise<Map<string, string[][]>> {
  const answers = new Map<string, string[][]>()
  for (const { owner, question, type, value } of await context.use(debconf).read.selections())
    if (withEmpty || value !== '') appendTo(answers, owner, [question, type, value])
  return answers
}

export const getSelections = defineFunction({
  name: 'debconf.get_selections',
  summary: "Give each package's answers, as `[question, type, value]`.",
  effect: 'reads',
  params: { fetchempty: defaulted(flag, true, 'Include questions with no answer.') },
  run: ({ fetchempty }, context) => byOwner(context, fetchempty),
})

export const show = defineFunction({
  name: 'debconf.show',
  summary: "Give one package's answers, as `[question, type, value]`, or None.",
  effect: 'reads',
  params: { name: required(text, 'The package.') },
  run: async ({ name }, context) => (await byOwner(context, true)).get(name),
})

export const set = defineFunction({
  name: 'debconf.set',
  summary: 'Answer a question.',
  effect: 'writes',
  params: {
    package: required(text, 'The package that asks.'),
    question: required(text, 'The question.'),
    type: required(text, 'Such as `string`, `boolean` or `select`.'),
    value: required(text, 'The answer.'),
    extra: rest('More words of the answer.'),
  },
  async run({ package: owner, question, type, value, extra }, context) {
    const answer = [type === 'boolean' ? value.toLowerCase() : value, ...extra.map(str)].join(' ')
    await context.use(debconf).write.load(formatSelection({ owner, question, type, value: answer }))
    return true
  },
})

export const setFile = defineFunction({
  name: 'debconf.set_file',
  summary: 'Load a file of answers.',
  effect: 'writes',
  params: { path: required(text, 'A path or URL.'), saltenv: optional(text, 'The environment of a `salt://` URL.') },
  async run({ path, saltenv }, context) {
    const answers = await sourceText(context.use(fileSources).read, path, { saltenv: saltenv ?? context.saltenv })
    await context.use(debconf).write.load(answers)
    return true
  },
})
