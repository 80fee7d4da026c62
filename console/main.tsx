import { render } from 'preact'
import { App } from './shell/app.tsx'

render(<App />, document.body)

// The browser may keep this page to go back to, and by then the session may be another user's. So it is kept empty.
addEventListener('pagehide', () => {
  render(null, document.body)
  document.title = 'Brine'
})
addEventListener('pageshow', ({ persisted }) => {
  if (persisted) location.reload()
})
