# Include this file, set PLANTON_MIRROR, PLANTON_URL and PLANTON_SHA256, and give a job "extends: .planton".
# For a whole pipeline, set MANIFESTS to their folder, and add:
#
#   plan: {extends: .planton-plan}
#   apply: {extends: .planton-apply}
#   drift: {extends: .planton-drift}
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

.planton-set:
  extends: .planton
  variables:
    # Outside the checkout, where a merge request cannot bring the home's planton.yaml.
    PLANTON_HOME: ${CI_PROJECT_DIR}.tmp/planton

# A plan runs what the merge request chooses. Give the environment plan cloud credentials that only read,
# and protect the variables of production.
.planton-plan:
  extends: .planton-set
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  environment: {name: plan, action: prepare}
  script:
    - planton lock --check
    - planton validate -f "$MANIFESTS"
    - planton plan -f "$MANIFESTS" --locked --markdown plan.md
  artifacts:
    when: always
    expose_as: Plan
    paths: [plan.md]
    expire_in: 1 week

.planton-apply:
  extends: .planton-set
  stage: deploy
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  environment: production
  resource_group: planton-apply  # one at a time
  interruptible: false  # a job that is killed leaves its stacks locked
  script:
    - planton lock --check
    - planton apply -f "$MANIFESTS" --locked --lock-timeout 10m

# Needs a pipeline schedule. Any difference fails the job, with code 2.
.planton-drift:
  extends: .planton-set
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  environment: {name: plan, action: prepare}
  script:
    - planton plan -f "$MANIFESTS" --locked --refresh --detailed-exitcode --markdown plan.md
  artifacts:
    when: always
    paths: [plan.md]
    expire_in: 1 week
