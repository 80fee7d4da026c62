import type { RefObject } from 'preact'
import { useLayoutEffect } from 'preact/hooks'

const CONTROLS = 'a[href]:not([tabindex="-1"]), button, input, select, textarea, summary, [tabindex="0"]'

/**
 * When the control that has the focus leaves the page, the browser would send the keyboard back to the top. This gives the
 * focus to what has taken that control's place, or else to the nearest thing that is left.
 */
export function useKeptFocus(region: RefObject<HTMLElement | null>): void {
  useLayoutEffect(() => {
    const root = region.current
    if (root === null) return undefined
    /** The focused element and its ancestors, each with its place among its siblings. */
    let trail: { element: Element; place: number }[] = []
    function note(): void {
      trail = []
      for (let element = document.activeElement; element?.parentElement; element = element.parentElement)
        trail.push({ element, place: [...element.parentElement.children].indexOf(element) })
    }
    const observer = new MutationObserver(() => {
      const left = trail.findIndex(({ element }) => element.isConnected)
      const [gone, parent] = [trail[left - 1], trail[left]?.element]
      if (gone === undefined || !(parent instanceof HTMLElement) || document.activeElement !== document.body) return
      const successor = parent.children[gone.place]
      const control = successor?.matches(CONTROLS) ? successor : successor?.querySelector(CONTROLS)
      const target = (control as HTMLElement | null) ?? parent
      if (!target.matches(CONTROLS)) target.tabIndex = -1
      target.focus({ preventScroll: true })
    })
    observer.observe(root, { childList: true, subtree: true })
    root.addEventListener('focusin', note)
    return () => {
      observer.disconnect()
      root.removeEventListener('focusin', note)
    }
  }, [region])
}
