image:
  # Build deploy/Dockerfile and push it to your registry.
  repository: planton-mirror
  tag: ""  # the chart's appVersion
  pullSecrets: []

replicas: 2

# The configuration file. Replicas share nothing but the bucket, so store is required.
config:
  store: ""  # s3://BUCKET/PREFIX
  log-format: json
  cache-size: 10GiB
  delta-cache-size: 2GiB

# Room for both caches and the index.
dataSizeLimit: 16Gi

# Secrets to mount at /etc/planton-mirror-secrets/NAME, for the settings in config that name a file:
# admin-token-file, github-token-file, parent-token-file, trust-key, ca-file, tls-cert, keys-file and the like.
fileSecrets: []

# The path of AWS's credentials file in one of those. A cloud role needs none.
awsCredentialsFile: ""

# Secrets whose keys become variables, such as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
envSecrets: []

# Accept the tokens of this cluster's service accounts, where the API server is their issuer. The mirror gets
# the keys with a token of its own. A public issuer, as on EKS, GKE and AKS, needs only config.oidc.
clusterOIDC:
  # As in: kubectl get --raw /.well-known/openid-configuration
  issuer: https://kubernetes.default.svc.cluster.local
  # Entries as in config.oidc, with no issuer. The audience defaults to planton-mirror.
  rules: []  # - claims: {sub: "system:serviceaccount:ci:*"}

serviceAccount:
  # For a cloud role, such as eks.amazonaws.com/role-arn.
  annotations: {}

resources:
  requests: {cpu: "1", memory: 512Mi}
  limits: {memory: 2Gi}

ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  # Turn off buffering and body limits, and allow long requests: a miss is held open, and imports are large.
  annotations: {}
