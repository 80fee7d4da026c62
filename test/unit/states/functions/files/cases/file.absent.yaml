removes a file:
  given: { f: 644 x }
  changes: { removed: /ROOT/f }
  files: {}

removes a folder and not what its links point at:
  given: { f/: "755", f/a: 644 a, f/d/: "755", f/d/b: 644 b, f/l: -> ../o, o: 644 o }
  changes: { removed: /ROOT/f }
  files: { o: 644 o }

removes a link and not its folder:
  given: { d/: "755", f: -> d }
  changes: { removed: /ROOT/f }
  files: { d/: "755" }

removes a link that leads nowhere:
  given: { f: -> t }
  changes: { removed: /ROOT/f }
  files: {}

has nothing to remove: {}
