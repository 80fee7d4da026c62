sets a value and removes repeats:
  given: { f: "644 a=1\n#b=2\nC=x\na=3\n" }
  args: { key: a, value: "5" }
  changes: { diff: "- a=1\n+ a=5\n- a=3\n" }
  files: { f: "644 a=5\n#b=2\nC=x\n" }

sets every repeat:
  given: { f: "644 a=1\n#b=2\nC=x\na=3\n" }
  args: { key: a, value: 5, count: -1 }
  changes: { diff: "- a=1\n+ a=5 (from int type)\n- a=3\n+ a=5 (from int type)\n" }
  files: { f: "644 a=5\n#b=2\nC=x\na=5\n" }

uncomments:
  given: { f: "644 a=1\n#b=2\nC=x\na=3\n" }
  args: { key: b, value: "2", uncomment: "#" }
  changes: { diff: "- #b=2\n+ b=2\n" }
  files: { f: "644 a=1\nb=2\nC=x\na=3\n" }

ignores the case of keys:
  given: { f: "644 a=1\n#b=2\nC=x\na=3\n" }
  args: { key: c, value: y, key_ignore_case: true }
  changes: { diff: "- C=x\n+ C=y\n" }
  files: { f: "644 a=1\n#b=2\nC=y\na=3\n" }

ignores the case of values:
  given: { f: "644 a=1\n#b=2\nC=x\na=3\n" }
  args: { key: C, value: X, value_ignore_case: true }

appends:
  given: { f: "644 a=1\n#b=2\nC=x\na=3\n" }
  args: { key_values: { y: 1, z: "2" }, append_if_not_found: true }
  changes: { diff: "- <EOF>\n+ y=1\n+ z=2\n+ <EOF>\n" }
  files: { f: "644 a=1\n#b=2\nC=x\na=3\ny=1\nz=2\n" }

prepends:
  given: { f: "644 a=1\n#b=2\nC=x\na=3\n" }
  args: { key_values: { y: 1, z: "2" }, prepend_if_not_found: true }
  changes: { diff: "  <SOF>\n+ z=2\n+ y=1\n" }
  files: { f: "644 z=2\ny=1\na=1\n#b=2\nC=x\na=3\n" }

ends the last line first:
  given: { f: 644 a=1 }
  args: { key: b, value: "2", append_if_not_found: true }
  unlikeSalt: Salt joins the two lines
  changes: { diff: "- <EOF>\n+ b=2\n+ <EOF>\n" }
  files: { f: "644 a=1\nb=2\n" }

uses another separator:
  given: { f: "644 Port 22\n" }
  args: { key: Port, value: "2222", separator: " " }
  changes: { diff: "- Port 22\n+ Port 2222\n" }
  files: { f: "644 Port 2222\n" }

leaves a missing key:
  given: { f: "644 a=1\n#b=2\nC=x\na=3\n" }
  args: { key: z, value: "1" }

refuses a missing file:
  args: { key: a, value: "1" }
  error: "/ROOT/f: file not found"

accepts a missing file:
  args: { key: a, value: "1", ignore_if_missing: true }
