import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:https'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { httpRequest } from '../../shared/system/http/client.ts'
import { scratch } from '../support/scratch.ts'

test('TLS is verified unless one call opts out, and a redirect cannot drop it', async () => {
  const folder = scratch()
  const subject = ['-subj', '/CN=test', '-addext', 'subjectAltName=IP:127.0.0.1']
  const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', 'key']
  execFileSync('openssl', ['req', '-x509', ...key, ...subject, '-out', 'cert'], { cwd: folder, stdio: 'pipe' })
  const caBundle = join(folder, 'cert')
  const server = createServer(
    { key: readFileSync(join(folder, 'key')), cert: readFileSync(caBundle) },
    (request, response) =>
      request.url === '/'
        ? response.end()
        : response.writeHead(302, { location: `http://${request.headers.host}/` }).end(),
  )
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  const url = `https://127.0.0.1:${server.address().port}/`

  expect((await httpRequest({ url, verifyTls: false })).status).toBe(200)
  expect((await httpRequest({ url, caBundle })).status).toBe(200)
  await expect(httpRequest({ url })).rejects.toThrow('self-signed certificate')
  await expect(httpRequest({ url: `${url}moved`, caBundle })).rejects.toThrow('which has no TLS')
})
