import { fileSources } from '../../../modules/files/sources/backend.ts'
import { debconf, formatSelection, parseSelections, type Selection } from '../../../modules/packages/debconf/backend.ts'
import { sourceText } from '../../../modules/packages/sources.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { optional, required } from '../../../shared/data/params/params.ts'
import { dict, flag, mapOf, readAs, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { sequenceItems } from '../../../shared/data/values/value.ts'
import { change, converged, type Plan, whenReachable } from '../../api/plan.ts'
import { defineState, type Probe } from '../../api/state.ts'

export const set = defineState({
  name: 'debconf.set',
  summary: "Keep answers to a package's questions.",
  params: {
    name: required(text, 'The package.'),
    data: required(mapOf(dict), 'For each question, a dict with its `type` and `value`.'),
  },
  examples: ['postfix: {debconf.set: [{data: {postfix/mailname: {type: string, value: example.com}}}]}'],
  plan({ name, data }, probe) {
    const wanted = Array.from(data, ([question, answer]) => selectionOf(name, question, answer))
    return planAnswers(wanted.map(formatSelection).join(''), probe)
  },
})

export const setFile = defineState({
  name: 'debconf.set_file',
  summary: 'Keep the answers in a file, written as for debconf-set-selections.',
  params: {
    name: required(text, 'A label for the result.'),
    source: required(text, 'A path or URL.'),
    template: optional(text, 'The engine that renders the file, such as `jinja`.'),
    context: optional(dict, 'Variables for the template.'),
    defaults: optional(dict, 'Variables for the template, which `context` overrides.'),
  },
  plan: ({ source, template, context, defaults }, probe) =>
    whenReachable(async () => {
      const { saltenv } = probe.origin
      const written = await sourceText(probe.read(fileSources), source, { saltenv })
      if (template === undefined) return planAnswers(written, probe)
      const { renderText } = await import('../../../shared/templates/render/render.ts')
      const variables = new Dict([...(defaults ?? []), ...(context ?? [])])
      const request = { path: source.replace(/^salt:\/\//, ''), saltenv, text: written, variables }
      return planAnswers(await renderText(probe.renderScope, request, template), probe)
    }),
})

function selectionOf(owner: string, question: string, answer: Dict): Selection {
  const [type, value] = [answer.get('type'), answer.get('value')]
  if (typeof type !== 'string' || value === undefined)
    throw new BrineError('invalid', `the answer to ${question} needs a type and a value`)
  if (type === 'boolean')
    return { owner, question, type, value: String(readAs(flag, value ?? false, `the answer to ${question}`)) }
  return { owner, question, type, value: (sequenceItems(value) ?? [value ?? '']).map(str).join(', ') }
}

function planAnswers(answers: string, probe: Probe): Promise<Plan> {
  return whenReachable(async () => {
    const current = await probe.read(debconf).selections()
    const isSet = ({ owner, question, value }: Selection) =>
      current.some((other) => other.question === question && other.owner === owner && other.value === value)
    // `seen` sets a flag, which cannot be read back.
    const differing = parseSelections(answers).filter((selection) => selection.type !== 'seen' && !isSet(selection))
    if (differing.length === 0) return converged('All specified answers are already set')
    return change({
      comment: 'Debconf selections would have been set.',
      changes: new Map(
        differing.map(({ question, type, value }) => [question, type === 'password' ? '(password hidden)' : value]),
      ),
      async apply(host) {
        await host.write(debconf).load(answers.replaceAll('\r\n', '\n'))
        return { comment: 'Debconf selections were set.' }
      },
    })
  })
}
