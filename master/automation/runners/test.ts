import { pause } from '../../../shared/base/async/wait.ts'
import { zeroOrMore } from '../../../shared/config/common-options.ts'
import { defaulted, keywords, rest } from '../../../shared/data/params/params.ts'
import { defineRunner } from '../runner.ts'

export const arg = defineRunner({
  name: 'test.arg',
  summary: 'Give back the arguments as they were read.',
  params: { args: rest('Any values.'), kwargs: keywords('Any keywords.') },
  run: async ({ args, kwargs }) => ({ args, kwargs }),
})

export const sleep = defineRunner({
  name: 'test.sleep',
  summary: 'Wait, as between two steps of an orchestration.',
  params: { s_time: defaulted(zeroOrMore, 10, 'Seconds.') },
  async run({ s_time }) {
    await pause(s_time * 1000)
    return true
  },
})
