refuses a file:
  given: { f: 644 x }
  error: Specified path /ROOT/f exists

accepts a missing path: {}
