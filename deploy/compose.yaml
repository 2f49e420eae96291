# A mirror on MinIO. Set S3_PASSWORD and ADMIN_TOKEN, then: docker compose -f deploy/compose.yaml up
services:
  mirror:
    build: {context: .., dockerfile: deploy/Dockerfile}
    ports: ["127.0.0.1:8080:8080"]
    environment:
      PLANTON_MIRROR_STORE: s3://mirror/planton
      PLANTON_MIRROR_S3_ENDPOINT: http://s3:9000
      PLANTON_MIRROR_ADMIN_TOKEN: ${ADMIN_TOKEN:?choose an admin token}
      AWS_ACCESS_KEY_ID: ${S3_USER:-planton}
      AWS_SECRET_ACCESS_KEY: ${S3_PASSWORD:?choose a password of at least 8 characters}
      AWS_REGION: us-east-1
    volumes: ["mirror:/data"]
    read_only: true
    cap_drop: [ALL]
    depends_on: [s3]
    # The mirror exits while its store cannot be reached, and is started again.
    restart: unless-stopped
    stop_grace_period: 75s
  s3:
    image: ${S3_IMAGE:-quay.io/minio/minio:latest}
    # MinIO takes a folder at its root for a bucket.
    entrypoint: [sh, -c, "mkdir -p /data/mirror && exec minio server /data"]
    environment:
      MINIO_ROOT_USER: ${S3_USER:-planton}
      MINIO_ROOT_PASSWORD: ${S3_PASSWORD:?choose a password of at least 8 characters}
    volumes: ["s3:/data"]
    restart: unless-stopped
volumes:
  mirror:
  s3:
