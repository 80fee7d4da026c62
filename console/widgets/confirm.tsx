import type { ComponentChildren } from 'preact'
import { useLayoutEffect, useRef } from 'preact/hooks'

interface ConfirmProps {
  question: string
  /** The words on the button that goes ahead. */
  verb: string
  children: ComponentChildren
  onAnswer: (yes: boolean) => void
}

/** The button that does nothing has the focus, so that one Enter too many is harmless. */
export function Confirm({ question, verb, children, onAnswer }: ConfirmProps) {
  const dialog = useRef<HTMLDialogElement>(null)
  useLayoutEffect(() => dialog.current?.showModal(), [])
  return (
    <dialog ref={dialog} aria-label={question} onClose={() => onAnswer(dialog.current?.returnValue === 'yes')}>
      <h2>{question}</h2>
      {children}
      <div class="actions">
        <button type="button" autofocus onClick={() => dialog.current?.close()}>
          Go back
        </button>
        <button type="button" class="primary" onClick={() => dialog.current?.close('yes')}>
          {verb}
        </button>
      </div>
    </dialog>
  )
}
