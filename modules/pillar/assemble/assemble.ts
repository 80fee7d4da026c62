import { renderEnvironment } from './environment.ts'
import { gitCompilations } from './git.ts'
import { EMPTY_LAYER, type Layer, mergeLayers } from './layer.ts'
import type { Compilation } from './parts.ts'
import { matchTop, readTop } from './top.ts'

/** Puts one minion's pillar together from its parts, in Salt's order. */
export async function assemblePillar(compilation: Compilation): Promise<Layer> {
  const { settings } = compilation
  if (!settings.ext_pillar_first) return addExternal(compilation, await fromFiles(compilation, EMPTY_LAYER))
  const external = await addExternal(compilation, EMPTY_LAYER)
  return mergeLayers([external, await fromFiles(compilation, external)], settings)
}

async function fromFiles(compilation: Compilation, visible: Layer): Promise<Layer> {
  const layers: Layer[] = []
  for (const assignment of await matchTop(compilation, await readTop(compilation), visible))
    layers.push(...(await renderEnvironment(compilation, assignment, visible)))
  return mergeLayers(layers, compilation.settings)
}

async function fromGit(compilation: Compilation, position: number): Promise<Layer> {
  const layers: Layer[] = []
  for (const remote of await gitCompilations(compilation, position)) layers.push(await fromFiles(remote, EMPTY_LAYER))
  return mergeLayers(layers, compilation.settings)
}

async function addExternal(compilation: Compilation, base: Layer): Promise<Layer> {
  let pillar = base
  for (const [index, source] of compilation.settings.externalSources.entries()) {
    const data =
      source.kind === 'git'
        ? await fromGit(compilation, source.position)
        : (await compilation.open({ kind: 'external', index }, source.seesPillar ? pillar : EMPTY_LAYER)).data
    pillar = mergeLayers([pillar, data], compilation.settings)
  }
  return pillar
}
