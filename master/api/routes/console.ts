import { readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { etag } from 'hono/etag'
import { getMimeType } from 'hono/utils/mime'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { entryPoint } from '../../../shared/system/process/entry-point.ts'
import { router } from '../http/exchange.ts'

/** The built console. A request only picks one of the files that were listed at the start; it never makes a path. */
export function consoleRoutes() {
  const folder = join(dirname(entryPoint('api-process')), 'console')
  const files = new Map(readdirSync(folder).map((name) => [name, new Uint8Array(readFileSync(join(folder, name)))]))
  return router().get('/console/:name?', etag(), (c) => {
    // The page's links are relative, and so is this, which lets it work under a proxy's prefix.
    if (new URL(c.req.url).pathname === '/console') return c.redirect('console/')
    const name = c.req.param('name') ?? 'index.html'
    const file = files.get(name)
    if (file === undefined) throw new BrineError('not_found', 'the console has no such file')
    return c.body(file, 200, { 'content-type': getMimeType(name) ?? 'text/plain', 'cache-control': 'no-cache' })
  })
}
