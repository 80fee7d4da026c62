import type { ComponentChildren } from 'preact'
import { figure } from './words.ts'

/** Each has a colour and a shape of its own, so that neither is needed to tell them apart. */
export type Tone = 'good' | 'changed' | 'warning' | 'failed' | 'away' | 'idle' | 'running'

const TONES: Readonly<Record<string, Tone>> = {
  converged: 'good',
  succeeded: 'good',
  unchanged: 'good',
  changed: 'changed',
  drifted: 'warning',
  'would change': 'warning',
  interrupted: 'warning',
  warning: 'warning',
  'with differences': 'warning',
  failed: 'failed',
  'did not compile': 'failed',
  'would not compile': 'failed',
  'still not compiling': 'away',
  offline: 'away',
  'not connected': 'away',
  expired: 'away',
  cancelled: 'away',
  blocked: 'away',
  running: 'running',
}

/** For any word that says how a minion, a job or a state stands. */
export function toneOf(word: string): Tone {
  return TONES[word] ?? 'idle'
}

export function Mark({ tone }: { tone: Tone }) {
  return <span class={`mark ${tone}`} aria-hidden="true" />
}

export function Badge({ word, children }: { word: string; children?: ComponentChildren }) {
  return (
    <span class="badge">
      <Mark tone={toneOf(word)} />
      {children ?? word}
    </span>
  )
}

export type Tally = readonly (readonly [word: string, count: number])[]

export function Counts({ tally }: { tally: Tally }) {
  return (
    <span class="counts">
      {tally.map(([word, count]) => count > 0 && <Badge key={word} word={word}>{`${figure(count)} ${word}`}</Badge>)}
    </span>
  )
}

/** A picture of figures that stand beside it. */
export function Shares({ tally }: { tally: Tally }) {
  return (
    <div class="shares" aria-hidden="true">
      {tally.map(([word, count]) => count > 0 && <span key={word} class={toneOf(word)} style={{ flexGrow: count }} />)}
    </div>
  )
}
