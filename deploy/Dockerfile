# Build from the repository's root: docker build -f deploy/Dockerfile -t planton-mirror .
FROM golang:1.26 AS build
ARG VERSION=dev
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -buildvcs=false \
      -ldflags "-s -w -X github.com/planton-mirror/planton-mirror/internal/cli.version=${VERSION}" \
      -o /out/ ./cmd/planton-mirror && mkdir /out/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/planton-mirror /usr/local/bin/
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
ENV PLANTON_MIRROR_LISTEN=:8080 PLANTON_MIRROR_DATA_DIR=/data
EXPOSE 8080
VOLUME /data
ENTRYPOINT ["/usr/local/bin/planton-mirror"]
CMD ["serve"]
