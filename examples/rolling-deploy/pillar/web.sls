# Each web server tells the mine where it serves. On real hosts this would be network.ip_addrs.
mine_functions:
  app_address:
    - mine_function: test.echo
    - text: {{ grains['id'] }}.example.com:8080
