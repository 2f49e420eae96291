# docs/configuration.md lists every key, and "planton-mirror serve --help" most of them.
# Check changes with "planton-mirror config check FILE".
# "systemctl reload planton-mirror" applies them, and the journal says what needs a restart.
listen: 127.0.0.1:8080
