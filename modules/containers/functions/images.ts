import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, optional, required, rest } from '../../../shared/data/params/params.ts'
import { flag, nonEmptyText, text } from '../../../shared/data/params/types.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Context } from '../../api/context.ts'
import { fileSources } from '../../files/sources/backend.ts'
import { shortId } from '../engine/shapes.ts'
import { CLIENT_TIMEOUT } from '../options/container.ts'
import { BUILD_PARAMS, INSECURE_REGISTRY } from '../options/image.ts'
import { ifExists, tagsOf } from '../reader.ts'
import { creationTimes, IMAGE, reading, writing } from './define.ts'

const name = IMAGE
const REPOSITORY = 'The name to give the image, without a tag.'
const TAG = 'The tag to give it.'
const ARCHIVE = required(nonEmptyText, 'The archive: a path, or a `salt://` or web URL.')
const force = defaulted(flag, false, 'Even if a stopped container uses it.')

function sizeText(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 5)
  return power === 0 ? `${bytes} bytes` : `${(bytes / 1024 ** power).toFixed(1)} ${'KMGTP'[power - 1]}iB`
}

function referenceOf({ repository, tag }: { repository?: string; tag?: string }): string | undefined {
  if ((repository === undefined) !== (tag === undefined))
    throw new BrineError('invalid', 'If tagging, both a repository and tag are required')
  return repository && `${repository}:${tag}`
}

async function localCopy(url: string, context: Context): Promise<string> {
  return (await context.use(fileSources).read.open([{ url }], { saltenv: context.saltenv, skip_verify: true })).path()
}

export const images = reading(
  'images',
  'Describes the images, by id.',
  {
    verbose: defaulted(flag, false, 'Adds all that the engine knows of each, under `Info`.'),
    all: defaulted(flag, false, 'Those with no tag too.'),
  },
  async ({ verbose, all }, read) => {
    const listed = (await read.images(all)).filter((image) => all || tagsOf(image).length > 0)
    const described = listed.map(async ({ Id, Created, ...others }) => {
      const Info = verbose ? await read.image(Id) : undefined
      return [Id, { ...others, ...creationTimes(Created), Size_Human: sizeText(others.Size), Info }] as const
    })
    return Object.fromEntries(await Promise.all(described))
  },
)

export const listTags = reading('list_tags', 'Gives the names of all images, each with its tag.', {}, (_args, read) =>
  read.tags(),
)

export const inspectImage = reading(
  'inspect_image',
  'Gives all that the engine knows of an image.',
  { name },
  async (args, read) => {
    const image = await read.image(args.name)
    return { ...image, Size_Human: sizeText(image.Size) }
  },
)

export const resolveImageId = reading(
  'resolve_image_id',
  "Gives an image's id, or False if it is missing.",
  { name },
  async (args, read) => (await ifExists(read.image(args.name)))?.Id ?? false,
)

export const resolveTag = reading(
  'resolve_tag',
  "Gives an image's first tag, or its id if it has none, or False if it is missing.",
  { name, all: defaulted(flag, false, 'Gives a list of all its tags.') },
  async (args, read) => {
    const image = await ifExists(read.image(args.name))
    if (image === undefined) return false
    const names = tagsOf(image).length > 0 ? tagsOf(image) : [image.Id]
    return args.all ? names : names[0]
  },
)

const TRANSFER = { image: name, insecure_registry: INSECURE_REGISTRY, client_timeout: CLIENT_TIMEOUT }

export const pull = {
  ...writing('pull', 'Pulls an image from its registry.', TRANSFER, (args, engine) =>
    engine.images.pull(args.image, args.client_timeout),
  ),
  maxPositional: 2,
}

export const push = {
  ...writing('push', 'Pushes an image to its registry.', TRANSFER, (args, engine) =>
    engine.images.push(args.image, args.client_timeout),
  ),
  maxPositional: 2,
}

export const load = writing(
  'load',
  'Loads images from what `docker save` wrote.',
  { path: ARCHIVE, repository: optional(text, REPOSITORY), tag: optional(text, TAG) },
  async (args, engine, context) => ({
    ...(await engine.images.load(await localCopy(args.path, context), referenceOf(args))),
    Path: args.path,
  }),
)

const NEW_NAME = { repository: required(nonEmptyText, REPOSITORY), tag: defaulted(nonEmptyText, 'latest', TAG) }

export const importImage = writing(
  'import',
  'Makes an image from an archive of a file system.',
  { source: ARCHIVE, ...NEW_NAME },
  async ({ source, repository, tag }, engine, context) =>
    engine.images.import(await localCopy(source, context), `${repository}:${tag}`),
)

export const build = {
  ...writing(
    'build',
    'Builds an image from a Dockerfile.',
    {
      path: required(nonEmptyText, "The build's context: a folder on the minion, or a URL."),
      repository: optional(text, REPOSITORY),
      tag: optional(text, TAG),
      ...BUILD_PARAMS,
    },
    (args, engine) => engine.images.build({ ...args, reference: referenceOf(args) }),
  ),
  maxPositional: 5,
  unsupported: ['fileobj', 'api_response'],
}

export const tag = writing(
  'tag',
  'Gives an image another name.',
  { name, ...NEW_NAME, force: defaulted(flag, false, 'Has no effect: a tag that is in use is always moved.') },
  (args, engine) => engine.images.tag(args.name, `${args.repository}:${args.tag}`).then(() => true),
)

export const rmi = writing(
  'rmi',
  'Removes images, and gives the `Layers` and `Tags` that went.',
  { names: rest('Their names or ids.'), force, prune: defaulted(flag, true, 'Removes parents that have no tag too.') },
  async (args, engine, context) => {
    const removed = await engine.images.remove(args.names.map(str), args)
    context.fail(removed.retcode)
    return removed
  },
)

export const dangling = writing(
  'dangling',
  'Gives the ids of the images that have no tag and no child.',
  { prune: defaulted(flag, false, 'Removes them.'), force },
  async (args, engine) => {
    const ids = (await engine.read.images(false, { dangling: ['true'] })).map(({ Id }) => shortId(Id))
    if (!args.prune) return ids
    const outcomes = new Map<string, { Removed: boolean; Comment?: string }>()
    for (const id of ids) {
      const { Errors } = await engine.images.remove([id], { force: args.force })
      outcomes.set(id, { Removed: Errors === undefined, Comment: Errors?.join('; ') })
    }
    return outcomes
  },
)
