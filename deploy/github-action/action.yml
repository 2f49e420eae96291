name: Set up planton
description: Install planton, and point it at a mirror. For Linux and macOS runners.
inputs:
  mirror:
    description: The mirror's URL.
    required: true
  url:
    description: The URL of planton's .tar.gz for this runner, as made by make dist.
    required: true
  sha256:
    description: That archive's SHA-256.
    required: true
  cache:
    description: >-
      Set to true to keep what planton downloads between runs. That pays only if the mirror is
      much further away than GitHub's cache, which moves more bytes than the mirror does.
    default: "false"
runs:
  using: composite
  steps:
    - shell: bash
      env:
        MIRROR: ${{ inputs.mirror }}
        URL: ${{ inputs.url }}
        SHA256: ${{ inputs.sha256 }}
      run: |
        dir=$(mktemp -d "$RUNNER_TEMP/planton.XXXXXX")
        curl --fail --silent --show-error --location --retry 3 --output "$dir/planton.tar.gz" --url "$URL"
        echo "$SHA256  $dir/planton.tar.gz" | shasum --algorithm 256 --check
        tar -xzf "$dir/planton.tar.gz" -C "$dir" planton
        echo "$dir" >> "$GITHUB_PATH"
        echo "PLANTON_MIRROR=${MIRROR//$'\n'/}" >> "$GITHUB_ENV"
    # An older cache is worth restoring: its files are the bases for deltas.
    - if: inputs.cache == 'true'
      uses: actions/cache@v4
      with:
        path: |
          ~/.project-planton/pulumi/binaries
          ~/.project-planton/pulumi/cli
          ~/.project-planton/pulumi/trees
          ~/.pulumi/plugins
        key: planton-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('**/planton.lock') }}
        restore-keys: planton-${{ runner.os }}-${{ runner.arch }}-
