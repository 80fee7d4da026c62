import { keywords, required, rest } from '../../../shared/params/params.ts'
import { text } from '../../../shared/params/types.ts'
import { defineFunction } from '../../api/function.ts'

export const cmd = defineFunction({
  name: 'salt.cmd',
  summary: 'Calls another function. Pillar templates written for a Salt master use it.',
  effect: 'writes',
  params: {
    fun: required(text, 'The function.'),
    args: rest('Its arguments.'),
    kwargs: keywords('Its keyword arguments.'),
  },
  run: ({ fun, args, kwargs }, context) => context.invoke(fun, args, kwargs),
})
