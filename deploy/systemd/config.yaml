# "planton-mirror serve --help" lists every key. Check changes with "planton-mirror config check FILE".
# "systemctl reload planton-mirror" applies them, and the journal says what needs a restart.
listen: 127.0.0.1:8080
