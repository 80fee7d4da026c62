import { containerEngine } from '../../../modules/containers/backend.ts'
import type { Fields } from '../../../modules/containers/engine/shapes.ts'
import type { ImageWriter } from '../../../modules/containers/image-writer.ts'
import { CLIENT_TIMEOUT } from '../../../modules/containers/options/container.ts'
import { words } from '../../../modules/containers/options/forms.ts'
import { BUILD_PARAMS, INSECURE_REGISTRY } from '../../../modules/containers/options/image.ts'
import { fileSources } from '../../../modules/files/sources/backend.ts'
import { bind } from '../../../shared/data/params/bind.ts'
import { type Args, defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { dict, flag, nonEmptyText, text } from '../../../shared/data/params/types.ts'
import { change, converged, type Plan, refused, whenReachable } from '../../api/plan.ts'
import { defineState, type Probe } from '../../api/state.ts'

const PRESENT_PARAMS = {
  name: required(nonEmptyText, "The image's name, which for a pull may have its tag or digest."),
  tag: optional(text, 'Its tag. `build` and `load` need one.'),
  build: optional(text, 'Builds it from this folder on the minion, or this URL.'),
  load: optional(text, 'Loads it from what `docker save` wrote: a path, or a `salt://` or web URL.'),
  force: defaulted(flag, false, 'Pulls, builds or loads it even if it is there. Only a different image is a change.'),
  insecure_registry: INSECURE_REGISTRY,
  client_timeout: CLIENT_TIMEOUT,
  saltenv: optional(text, 'The environment of a `salt://` URL.'),
  ...BUILD_PARAMS,
  kwargs: optional(dict, '`cache`, `rm` and `buildargs`, as Salt takes them.'),
}
type PresentArgs = Args<typeof PRESENT_PARAMS>

interface Origin {
  readonly verb: string
  obtain(images: ImageWriter): Promise<Fields>
}

async function originOf(args: PresentArgs, reference: string, probe: Probe): Promise<Origin> {
  const { build, load, dockerfile, kwargs, saltenv = probe.origin.saltenv } = args
  if (build !== undefined) {
    const options = kwargs ? bind({ name: 'kwargs', params: BUILD_PARAMS }, [], kwargs) : args
    return { verb: 'built', obtain: (images) => images.build({ ...options, path: build, dockerfile, reference }) }
  }
  if (load === undefined) return { verb: 'pulled', obtain: (images) => images.pull(reference, args.client_timeout) }
  const source = await probe.read(fileSources).open([{ url: load }], { saltenv, skip_verify: true })
  return {
    verb: 'loaded',
    obtain: async (images) => ({ ...(await images.load(await source.path(), reference)), Path: source.label }),
  }
}

async function planPresent(args: PresentArgs, probe: Probe): Promise<Plan> {
  if (args.build !== undefined && args.load !== undefined)
    return refused("Only one of 'build' and 'load' is permitted.")
  if ((args.build ?? args.load) !== undefined && args.tag === undefined)
    return refused("The 'tag' argument is required if 'build' or 'load' is used.")
  const reference = args.tag === undefined ? args.name : `${args.name}:${args.tag}`
  const read = probe.read(containerEngine)
  const before = await read.imageNamed(reference)
  if (before !== undefined && !args.force) return converged(`Image ${reference} already present`)
  const { verb, obtain } = await originOf(args, reference, probe)
  return change({
    comment: `Image ${reference} will be ${verb}`,
    changes: { Image: reference },
    async apply(host) {
      const changes = { Image: reference, ...(await obtain(host.write(containerEngine).images)) }
      if ((await read.image(reference)).Id !== before?.Id)
        return { comment: `Image '${reference}' was ${verb}`, changes }
      return { comment: `Image '${reference}' was ${verb}, but there were no changes`, changes: {} }
    },
  })
}

export const present = defineState({
  name: 'docker_image.present',
  summary: 'Pulls, builds or loads an image if it is missing. `watch` does so again.',
  params: PRESENT_PARAMS,
  unsupported: ['sls', 'base', 'pillar', 'pillarenv'],
  plan: (args, probe) => whenReachable(() => planPresent(args, probe)),
  react: (args, probe) =>
    args.force
      ? converged(`Image ${args.name} is up to date`)
      : whenReachable(() => planPresent({ ...args, force: true }, probe)),
})

export const absent = defineState({
  name: 'docker_image.absent',
  summary: 'Removes images. One that has other tags loses only the tag that is named.',
  params: {
    name: required(nonEmptyText, "The image's name or id."),
    images: optional(words, 'Several images, in place of `name`.'),
    force: defaulted(flag, false, 'Even if a stopped container uses it.'),
  },
  plan: ({ name, images = [name], force }, probe) =>
    whenReachable(async () => {
      const found: string[] = []
      for (const each of images) if (await probe.read(containerEngine).imageNamed(each)) found.push(each)
      if (found.length === 0)
        return converged(
          images.length === 1 ? `Image ${images[0]} is not present` : 'All specified images are not present',
        )
      const subject = `${found.length === 1 ? 'Image' : 'Images'} ${found.join(', ')}`
      return change({
        comment: `${subject} will be removed`,
        changes: { Tags: found },
        async apply(host) {
          const removed = await host.write(containerEngine).images.remove(found, { force })
          const changes = removed.Layers.length + removed.Tags.length > 0 ? removed : {}
          if (removed.Errors)
            return { failed: true, comment: `Failed to remove: ${removed.Errors.join('; ')}`, changes }
          return { comment: `${subject} ${found.length === 1 ? 'was' : 'were'} removed`, changes }
        },
      })
    }),
})
