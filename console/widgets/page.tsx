import type { ComponentChildren } from 'preact'
import { useEffect, useId, useState } from 'preact/hooks'
import { figure } from './words.ts'

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Brine`
  }, [title])
}

interface HeadingProps {
  title: string
  /** For the tab, if the title must stay out of the browser's history. */
  tabTitle?: string
  /** Links to the views that this one is part of. */
  trail?: ComponentChildren
  about?: ComponentChildren
  /** Buttons. */
  children?: ComponentChildren
}

export function Heading({ title, tabTitle = title, trail, about, children }: HeadingProps) {
  useTitle(tabTitle)
  return (
    <header class="heading">
      <div>
        {trail && (
          <nav class="trail" aria-label="Breadcrumb">
            {trail}
          </nav>
        )}
        <h1>{title}</h1>
        {about && <div class="about">{about}</div>}
      </div>
      <div class="actions">{children}</div>
    </header>
  )
}

interface PanelProps {
  title: string
  aside?: ComponentChildren
  children: ComponentChildren
}

export function Panel({ title, aside, children }: PanelProps) {
  return (
    <section class="panel" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  )
}

interface SearchProps {
  label: string
  placeholder?: string
  value: string
  onInput: (value: string) => void
}

export function Search({ label, placeholder = label, value, onInput }: SearchProps) {
  return (
    <input
      type="search"
      aria-label={label}
      aria-keyshortcuts="/"
      placeholder={placeholder}
      spellcheck={false}
      autocapitalize="none"
      value={value}
      onInput={({ currentTarget }) => onInput(currentTarget.value)}
    />
  )
}

interface ChoiceProps<T extends string> {
  label: string
  options: Readonly<Record<T, string>>
  value: T
  onChange: (value: T) => void
}

/** Radio buttons, drawn as one strip. */
export function Choice<T extends string>({ label, options, value, onChange }: ChoiceProps<T>) {
  const name = useId()
  return (
    <fieldset class="choice" aria-label={label}>
      {(Object.keys(options) as T[]).map((option) => (
        <label key={option}>
          <input type="radio" name={name} checked={option === value} onChange={() => onChange(option)} />
          {options[option]}
        </label>
      ))}
    </fieldset>
  )
}

/** `given` if it is one of the options, which a word from the address need not be. */
export function chosen<T extends string>(options: Readonly<Record<T, unknown>>, given?: string): T | undefined {
  return (Object.keys(options) as T[]).find((option) => option === given)
}

/** The start of a list that may have thousands of items, and the button that shows more of it. */
export function useSome<T>(items: readonly T[], first: number, step = 10 * first): [readonly T[], ComponentChildren] {
  const [count, setCount] = useState(first)
  const left = items.length - count
  const more = left > 0 && (
    <button type="button" class="link more" onClick={() => setCount(count + step)}>
      {left <= step ? `Show ${figure(left)} more` : `Show ${figure(step)} of ${figure(left)} more`}
    </button>
  )
  return [items.slice(0, count), more]
}
