import { defaulted, required } from '../../shared/params/params.ts'
import { dict, text } from '../../shared/params/types.ts'
import { encodeValue } from '../../shared/values/codec.ts'
import { Dict } from '../../shared/values/dict.ts'
import { defineRunner } from './runner.ts'

export const send = defineRunner({
  name: 'event.send',
  summary: "Fire an event on the master's bus.",
  params: { tag: required(text, 'Its tag.'), data: defaulted(dict, new Dict(), 'Its data.') },
  async run({ tag, data }, { master, depth }) {
    await master.ask('fireEvent', { tag, depth, data: encodeValue(data) })
    return true
  },
})
