import { describe, expect, test } from 'vitest'
import { SourceError } from '../../../../../shared/base/errors/source-error.ts'
import { readCases } from './cases.ts'
import { failureOf, render } from './support.ts'

const later = (value) => Promise.resolve(value)

describe.each(readCases())('agrees with Jinja2 on $file', ({ cases }) => {
  test.each(cases)('$text', async ({ text, output, files, environment }) => {
    if (output === undefined) {
      expect(await failureOf(text, { files, environment })).toBeInstanceOf(SourceError)
      expect(await failureOf(text, { files, environment, deliver: later })).toBeInstanceOf(SourceError)
    } else {
      expect(render(text, { files, environment }).text).toBe(output)
      expect((await render(text, { files, environment, deliver: later })).text).toBe(output)
    }
  })
})
