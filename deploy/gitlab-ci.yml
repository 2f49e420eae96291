# Include this file, set PLANTON_MIRROR, PLANTON_URL and PLANTON_SHA256, and give a job "extends: .planton".
.planton:
  id_tokens:
    PLANTON_ID_TOKEN:
      aud: planton-mirror
  variables:
    PLANTON_HOME: $CI_PROJECT_DIR/.planton
  before_script:
    - mkdir -p "$PLANTON_HOME/bin"
    - curl --fail --silent --show-error --location --retry 3 --output "$PLANTON_HOME/planton.tar.gz" --url "$PLANTON_URL"
    - echo "$PLANTON_SHA256  $PLANTON_HOME/planton.tar.gz" | sha256sum -c -
    - tar -xzf "$PLANTON_HOME/planton.tar.gz" -C "$PLANTON_HOME/bin" planton
    - export PATH="$PLANTON_HOME/bin:$PATH"

# Extend this one instead if the mirror is much further away than GitLab's cache, which moves more bytes than the mirror does.
.planton-cached:
  extends: .planton
  variables:
    PULUMI_HOME: $CI_PROJECT_DIR/.planton/pulumi-home
  cache:
    key: planton  # one key for every lock: older files are the bases for deltas
    paths: [.planton/pulumi/binaries, .planton/pulumi/cli, .planton/pulumi/trees, .planton/pulumi-home/plugins]
