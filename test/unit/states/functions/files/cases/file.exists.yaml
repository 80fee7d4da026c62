accepts a file:
  given: { f: 644 x }

refuses a missing path:
  error: Specified path /ROOT/f does not exist
