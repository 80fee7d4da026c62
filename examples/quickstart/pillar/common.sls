company: Example Ltd
admins:
  - alice
  - bob
