sites:
  shop:
    port: 8080
  blog:
    port: 8081
    workers: 2
