common: &common
  secure: true
site:
  <<: *common
port: 8000
names: [a, "b"]
