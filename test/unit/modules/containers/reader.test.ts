import { expect, test } from 'vitest'
import { EngineReader } from '../../../../modules/containers/reader.ts'

test.each([
  ['db', ['nginx:latest'], false],
  ['db', ['mydb:latest'], false],
  ['db', ['db:latest'], true],
  ['db', ['docker.io/library/db:latest'], true],
  ['db0123456789', [], true],
  ['nginx', ['nginx:latest'], true],
])('%s names the image db0123… with the tags %j: %s', async (name, RepoTags, isMeant) => {
  const image = { Id: 'sha256:db0123456789abcdef', RepoTags }
  const reader = new EngineReader(async () => ({ json: async () => image }))
  expect(await reader.imageNamed(name)).toBe(isMeant ? image : undefined)
})
