import { execFileSync } from 'node:child_process'
import {
  appendFileSync,
  chmodSync,
  linkSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, onTestFinished, test, vi } from 'vitest'
import { FolderWatch, MIN_WATCHED_FILES } from '../../../../../master/core/trees/folder-watch.ts'
import { type Hashes, scanFolders } from '../../../../../master/core/trees/tree-scanner.ts'
import { unlessSystemError } from '../../../../../shared/base/errors/brine-error.ts'
import { scratch, writeFiles } from '../../../../support/scratch.ts'

const PADDING = Object.fromEntries(Array.from({ length: MIN_WATCHED_FILES }, (_, n) => [`site/salt/pad/${n}`, '']))

function watchedTree(files = PADDING) {
  // The usual temporary folder may be on a file system that is not watched, as in a container.
  vi.stubEnv('TMPDIR', '/dev/shm')
  onTestFinished(() => void vi.unstubAllEnvs())
  const top = scratch({ ...files, 'site/salt/a/one': '1', 'outside/file': 'o', 'outside/folder/inner': 'i' })
  const root = join(top, 'site/salt')
  const settings = { ignoreGlobs: ['remote/*'], ignoreRegexes: [], followLinks: true, linkRoots: [top, '/proc'] }
  const watch = new FolderWatch()
  let hashes: Hashes | undefined
  const walk = (entering?: (folder: string) => void) => {
    const walked = scanFolders({ own: [root], others: [] }, settings, hashes, entering)
    hashes = walked.hashes
    return walked
  }
  // Spares the tests the two seconds for which a new file's times prove nothing.
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 3600_000 })
  onTestFinished(() => void vi.useRealTimers())
  return {
    top,
    root,
    trusted: () => watch.versionOf('tree'),
    scan: async () => (await watch.versionOf('tree')) ?? watch.during('tree', walk).scan.version,
    fresh: () => walk().scan.version,
    /** Walks although the tree is trusted, and edits it before the walk has returned. */
    walkWith: (edit: () => void) =>
      watch.during('tree', (entering) => {
        const walked = walk(entering)
        edit()
        return walked
      }),
  }
}

test('a large tree is walked once, until it is edited', async () => {
  const { root, scan, trusted } = watchedTree()
  const version = await scan()
  expect(await trusted()).toBe(version)
  appendFileSync(join(root, 'a/one'), 'more')
  expect(await trusted()).toBeUndefined()
  expect(await scan()).not.toBe(version)
  expect(await trusted()).toBeDefined()
})

test('a small tree is walked every time', async () => {
  const { scan, trusted } = watchedTree({})
  await scan()
  expect(await trusted()).toBeUndefined()
})

test('a tree with a folder on a file system that reports no edits is walked every time', async () => {
  const { root, scan, trusted } = watchedTree()
  symlinkSync('/proc/sys/fs/inotify', join(root, 'remote'))
  await scan()
  expect(await trusted()).toBeUndefined()
  rmSync(join(root, 'remote'))
  await scan()
  expect(await trusted()).toBeDefined()
})

const QUEUE_LENGTH = Number(readFileSync('/proc/sys/fs/inotify/max_queued_events', 'utf8'))

test.skipIf(QUEUE_LENGTH > 50_000)(
  'an edit is seen after more watches were ended than the kernel queues events',
  async () => {
    const { root, scan, fresh, walkWith } = watchedTree()
    for (let n = 0; n < QUEUE_LENGTH; n++) mkdirSync(join(root, `folder-${n}`))
    await scan()
    walkWith(() => appendFileSync(join(root, 'a/one'), 'more'))
    expect(await scan()).toBe(fresh())
  },
)

test('a link that was not served is, once there is a file where it leads', async () => {
  const { top, root, scan, fresh, trusted } = watchedTree()
  const target = join(top, 'outside/pipe')
  execFileSync('mkfifo', [target])
  symlinkSync(target, join(root, 'pipe'))
  const version = await scan()
  expect(await trusted()).toBe(version)
  rmSync(target)
  writeFileSync(target, 'x')
  expect(await scan()).toBe(fresh())
})

test('whatever is done to a tree, or to what its links lead to, a watched scan equals a fresh one', async () => {
  const { top, root, scan, fresh, trusted } = watchedTree()
  const [outside, pointer] = [join(top, 'outside'), join(top, 'pointer')]
  writeFiles(outside, { twin: 't' })
  linkSync(join(outside, 'twin'), join(root, 'twin'))
  symlinkSync(join(outside, 'file'), pointer)
  symlinkSync(pointer, join(root, 'through'))
  symlinkSync(join(outside, 'folder'), join(root, 'linked'))
  symlinkSync(join(outside, 'later'), join(root, 'dangling'))
  let count = 0
  const repoint = (name: string) => () => {
    rmSync(pointer)
    symlinkSync(join(outside, name), pointer)
  }
  const edits: Record<string, () => void> = {
    nothing: () => {},
    append: () => appendFileSync(join(root, 'a/one'), 'x'),
    chmod: () => chmodSync(join(root, 'a/one'), 0o600 + (count % 2) * 0o40),
    'add deep': () => writeFiles(root, { [`a/b/c/${count}`]: '' }),
    'remove folder': () => rmSync(join(root, 'a/b'), { recursive: true }),
    'make folder again': () => {
      rmSync(join(root, 'a'), { recursive: true })
      writeFiles(root, { 'a/one': `${count}` })
    },
    'edit through a hard link': () => appendFileSync(join(outside, 'twin'), 'x'),
    'edit a linked file': () => appendFileSync(join(outside, 'file'), 'x'),
    'edit in a linked folder': () => appendFileSync(join(outside, 'folder/inner'), 'x'),
    'point a link outside at a file': repoint('file'),
    'point it at a folder': repoint('folder'),
    'mend the dangling link': () => writeFileSync(join(outside, 'later'), 'x'),
    'break it': () => rmSync(join(outside, 'later')),
    'replace the folder above a linked one': () => {
      renameSync(outside, `${outside}-${count}`)
      writeFiles(outside, { file: `${count}`, 'folder/inner': `${count}` })
      linkSync(join(root, 'twin'), join(outside, 'twin'))
    },
  }
  let spared = 0
  const property = fc.asyncProperty(
    fc.array(fc.constantFrom(...Object.keys(edits)), { maxLength: 2 }),
    async (names) => {
      for (const name of names) {
        count++
        unlessSystemError(edits[name] as () => void, 'ENOENT')
      }
      if ((await trusted()) !== undefined) spared++
      expect(await scan()).toBe(fresh())
    },
  )
  await fc.assert(property, { seed: 50_000, numRuns: 80, endOnFailure: true })
  expect(spared).toBeGreaterThan(10)

  renameSync(join(top, 'site'), join(top, 'old'))
  mkdirSync(root, { recursive: true })
  expect(await scan()).toBe(fresh())
})
