creates a link:
  given: { t: 600 x }
  args: { target: /ROOT/t }
  changes: { new: /ROOT/f }
  files: { f: 600 x, t: 600 x }

refuses a missing target:
  args: { target: /ROOT/t }
  error: Target /ROOT/t for hard link does not exist

refuses a file:
  given: { t: 600 x, f: 644 y }
  args: { target: /ROOT/t }
  error: File exists where the hard link /ROOT/f should be

replaces a file by force:
  given: { t: 600 x, f: 644 y }
  args: { target: /ROOT/t, force: true }
  changes: { forced: File for hard link was forcibly replaced, new: /ROOT/f }
  files: { f: 600 x, t: 600 x }

makes parents:
  given: { t: 600 x }
  args: { name: /ROOT/a/f, target: /ROOT/t, makedirs: true, dir_mode: 700 }
  changes: { new: /ROOT/a/f }
  files: { a/: "700", a/f: 600 x, t: 600 x }
