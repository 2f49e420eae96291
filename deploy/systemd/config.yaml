# "planton-mirror serve --help" lists every key. Check changes with "planton-mirror config check FILE".
listen: 127.0.0.1:8080
