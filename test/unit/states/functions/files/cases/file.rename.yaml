moves a file:
  given: { s: 640 x }
  args: { source: /ROOT/s }
  changes: { /ROOT/f: /ROOT/s }
  files: { f: 640 x }

moves a link:
  given: { s: -> t }
  args: { source: /ROOT/s }
  changes: { /ROOT/f: /ROOT/s }
  files: { f: -> t }

has nothing to move:
  args: { source: /ROOT/s }

keeps what is there:
  given: { s: 640 x, f: 644 y }
  args: { source: /ROOT/s }

replaces a folder by force:
  given: { s: 640 x, f/a: 644 y }
  args: { source: /ROOT/s, force: true }
  changes: { /ROOT/f: /ROOT/s }
  files: { f: 640 x }

makes parents:
  given: { s: 640 x }
  args: { name: /ROOT/a/f, source: /ROOT/s, makedirs: true }
  changes: { /ROOT/a/f: /ROOT/s }
  files: { a/: "755", a/f: 640 x }

refuses to move a file onto itself:
  given: { f: 644 x }
  args: { source: /ROOT/f, force: true }
  unlikeSalt: Salt removes the file
  error: 'Cannot move "/ROOT/f" to "/ROOT/f": one is inside the other'
