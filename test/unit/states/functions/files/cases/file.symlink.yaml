creates a link:
  args: { target: /ROOT/t }
  changes: { new: /ROOT/f }
  files: { f: -> /ROOT/t }

leaves a link that is right:
  given: { f: -> t }
  args: { target: t }

points a link elsewhere:
  given: { f: -> t }
  args: { target: u }
  changes: { new: /ROOT/f }
  files: { f: -> u }

points a link to a folder elsewhere:
  given: { d/: "755", f: -> d }
  args: { target: u }
  changes: { new: /ROOT/f }
  files: { d/: "755", f: -> u }

refuses a file:
  given: { f: 644 x }
  args: { target: t }
  error: File exists where the symlink /ROOT/f should be

refuses a folder:
  given: { f/: "755" }
  args: { target: t }
  error: Directory exists where the symlink /ROOT/f should be

replaces a file by force:
  given: { f: 644 x }
  args: { target: t, force: true }
  changes: { new: /ROOT/f }
  files: { f: -> t }

replaces a folder by force:
  given: { f/a: 644 x }
  args: { target: t, force: true }
  unlikeSalt: Salt fails
  changes: { new: /ROOT/f }
  files: { f: -> t }

replaces a file atomically:
  given: { f: 644 x }
  args: { target: t, atomic: true }
  changes: { new: /ROOT/f }
  files: { f: -> t }

moves a file aside:
  given: { f: 644 x }
  args: { target: t, backupname: old }
  changes: { new: /ROOT/f }
  files: { f: -> t, old: 644 x }

keeps an earlier backup:
  given: { f: 644 x, old: 644 y }
  args: { target: t, backupname: old }
  error: "Symlink & backup dest exists and Force not set. /ROOT/f -> t - backup: /ROOT/old"

replaces an earlier backup by force:
  given: { f: 644 x, old/a: 644 y }
  args: { target: t, backupname: /ROOT/old, force: true }
  changes: { new: /ROOT/f }
  files: { f: -> t, old: 644 x }

refuses a missing parent:
  args: { name: /ROOT/a/f, target: t }
  error: Directory /ROOT/a for symlink is not present

makes parents:
  args: { name: /ROOT/a/f, target: t, makedirs: true, mode: 700 }
  changes: { new: /ROOT/a/f }
  files: { a/: "700", a/f: -> t }
