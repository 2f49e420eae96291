openapi: 3.0.3
info:
  title: planton-mirror
  version: "1"
  description: |
    Reads are anonymous unless the mirror is configured otherwise. Every GET also answers HEAD.
    A tag's slashes are written %2F. Routes under /v1/admin need the admin scope.
    A request for bytes may say in Planton-Count how it counts in the hit rate: hit, miss, none, or upkeep, which is also no reason to make the asset ready. An answer that waited for an origin has miss there.
security: [{}, {bearer: []}, {basic: []}]
paths:
  /v1/openapi.yaml:
    get: {summary: This document, responses: {"200": {$ref: "#/components/responses/YAML"}}}
  /v1/catalog-info.yaml:
    get:
      summary: The mirrored components, as Backstage entities
      parameters: [{name: owner, in: query, schema: {type: string, default: "group:default/platform"}}]
      responses: {"200": {$ref: "#/components/responses/YAML"}, default: &error {$ref: "#/components/responses/Error"}}
  /v1/whoami:
    get:
      summary: Who the mirror takes the caller to be
      responses: {"200": {description: The caller, content: {application/json: {schema: {$ref: "#/components/schemas/Caller"}}}}, default: *error}
  /v1/sources:
    get:
      summary: The defined sources
      responses:
        "200":
          description: The sources that the caller may use
          content: {application/json: {schema: {type: object, required: [sources], properties: {sources: {type: array, items: {$ref: "#/components/schemas/Source"}}, allowedHosts: {type: array, description: "Each HOST[/PATH] below which the mirror answers for downloads", items: {type: string}}}}}}
        default: *error
  /v1/latest/{owner}/{repo}:
    parameters:
      - &owner {name: owner, in: path, required: true, schema: {type: string}}
      - &repo {name: repo, in: path, required: true, schema: {type: string}}
    get:
      summary: A source's newest full release, or the last known when the origin cannot be asked
      parameters: [&engine {name: engine, in: query, description: The engine whose modules must be complete, schema: {type: string, enum: [pulumi, terraform], default: pulumi}}, {name: confirm, in: query, description: Also say whether the origin was asked, schema: {type: boolean, default: false}}]
      responses: {"200": {description: The tag, content: {application/json: {schema: {type: object, required: [tag], properties: {tag: {type: string}, confirmed: {type: boolean}}}}}}, default: *error}
  /v1/releases/{owner}/{repo}:
    parameters: [*owner, *repo]
    get:
      summary: A source's newest full releases, newest first
      parameters: [*engine, {name: last, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 1}}]
      responses: {"200": {description: Their tags, content: {application/json: {schema: {type: object, properties: {tags: {type: array, items: {type: string}}}}}}}, default: *error}
  /v1/providers/{host}/{namespace}/{type}:
    parameters:
      - &host {name: host, in: path, required: true, description: The provider's registry, schema: {type: string}}
      - &namespace {name: namespace, in: path, required: true, schema: {type: string}}
      - &type {name: type, in: path, required: true, schema: {type: string}}
    get:
      summary: A provider's versions, oldest first, without those that the caller may not have
      responses:
        "200":
          description: What the registry lists, and what the mirror holds
          content:
            application/json:
              schema:
                type: object
                required: [versions]
                properties:
                  versions: {type: array, items: {type: object, properties: {version: {type: string}, platforms: {type: array, description: OS_ARCH, items: {type: string}}}}}
                  heldOnly: {type: boolean, description: There was no registry's list to add}
                  outage: {type: string, description: "Why not, if that may pass"}
                  private: {type: boolean, description: The list took a credential for the registry}
        default: *error
  /providers/{host}/{namespace}/{type}/{file}:
    parameters:
      - *host
      - *namespace
      - *type
      - name: file
        in: path
        required: true
        description: "index.json, VERSION.json, or a zip that one of those names. For the registry protocol also versions, VERSION_SHA256SUMS and unsigned"
        schema: {type: string}
    get:
      summary: The provider network mirror protocol. A zip has its zh hash, and its h1 hash once it is held
      parameters: [{name: ticket, in: query, description: "Stands for the caller's credential, for this file and ten minutes. The URLs in an answer have it", schema: {type: string}}]
      responses:
        "200": {description: The file, content: {application/json: {schema: {type: object}}, text/plain: {schema: {type: string}}, application/octet-stream: {schema: {type: string, format: binary}}}}
        "302": {description: A presigned URL}
        default: *error
  /providers/{host}/{namespace}/{type}/{version}/download/{os}/{arch}:
    parameters:
      - *host
      - *namespace
      - *type
      - {name: version, in: path, required: true, schema: {type: string}}
      - {name: os, in: path, required: true, schema: {type: string}}
      - {name: arch, in: path, required: true, schema: {type: string}}
    get:
      summary: One zip in the registry protocol, with no signing key, for a tofu that reaches the mirror without TLS
      responses: {"200": {description: Its checksum and URLs, content: {application/json: {schema: {type: object}}}}, default: *error}
  /v1/approved:
    get:
      summary: The names whose bytes an operator has chosen, for child mirrors
      responses:
        "200":
          description: The record that each stands for now
          content: {application/json: {schema: {type: object, properties: {records: {type: array, items: {$ref: "#/components/schemas/Record"}}}}}}
        default: *error
  /v1/assets/{owner}/{repo}/{tag}:
    parameters: [*owner, *repo, &tag {name: tag, in: path, required: true, schema: {type: string}}]
    get:
      summary: A release's assets, held or listed by the origin
      responses:
        "200":
          description: Their names. An origin that cannot be asked is an error, not a shorter list.
          content:
            application/json:
              schema:
                type: object
                properties:
                  assets: {type: array, nullable: true, items: {type: string}}
                  digests: {type: object, description: Those of the originals that are held, additionalProperties: {$ref: "#/components/schemas/Digest"}}
                  unlisted: {type: array, description: The engines whose modules the origin does not list yet, items: {type: string}}
                  heldOnly: {type: boolean, description: The origin keeps no list or the mirror is offline}
        default: *error
  /v1/resolve/{owner}/{repo}/{tag}/{asset}:
    parameters: [*owner, *repo, *tag, &asset {name: asset, in: path, required: true, schema: {type: string}}]
    get:
      summary: A name's record, fetching the asset on a miss
      parameters:
        - {name: wait, in: query, description: How long to hold the request before answering 202, schema: {type: string, default: 1h}}
        - {name: stream, in: query, description: Answer 202 as soon as the download route would stream, schema: {type: boolean}}
        - {name: files, in: query, description: "The caller can take an archive as its files, so a child mirror may fetch only those", schema: {type: boolean}}
        - {name: packed, in: query, description: Have a component packed for the next caller, schema: {type: boolean}}
      responses:
        "200": &record {description: The record, content: {application/json: {schema: {$ref: "#/components/schemas/Record"}}}}
        "202": {description: Still being fetched, content: {application/json: {schema: {type: object, properties: {streaming: {type: boolean}}}}}}
        default: *error
  /v1/downloads:
    get:
      summary: The record of a chart, an index or a file, by its URL, fetching it on a miss
      parameters:
        - {name: url, in: query, required: true, description: "https://HOST/PATH, oci://HOST/REPOSITORY with a tag or a digest, or with neither its list of tags", schema: {type: string}}
        - {name: index, in: query, description: The URL of the index.yaml that lists the chart, schema: {type: string}}
        - {name: wait, in: query, description: How long to hold the request before answering 202, schema: {type: string, default: 1h}}
      responses:
        "200":
          description: What the URL gives. Its bytes are at the routes of its name and its content.
          content:
            application/json:
              schema:
                type: object
                required: [record]
                properties:
                  record: {$ref: "#/components/schemas/Record"}
                  stale: {type: string, description: Why the origin could not confirm this earlier answer}
        "202": {description: Still being fetched, content: {application/json: {schema: {type: object, properties: {streaming: {type: boolean}}}}}}
        default: *error
  /v1/records:
    get:
      summary: A page of names
      parameters:
        - {name: source, in: query, schema: {type: string}}
        - {name: tag, in: query, schema: {type: string}}
        - {name: module, in: query, description: "Only components that link PATH, PATH@VERSION or PATH@>=V1,<V2. The path stdlib is Go itself", schema: {type: string}}
        - {name: changed, in: query, description: "Only names with bytes held aside, with all their records", schema: {type: boolean}}
        - {name: refused, in: query, description: "For an administrator, also what is blocked or denied", schema: {type: boolean}}
        - {name: after, in: query, description: The previous page's next, schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 1000}}
      responses:
        "200":
          description: A page. It can be short and still have a next.
          content:
            application/json:
              schema:
                type: object
                required: [records]
                properties:
                  records: {type: array, items: {$ref: "#/components/schemas/Record"}}
                  next: {type: string}
                  versions: {type: object, description: "With module, the version that each name links", additionalProperties: {type: string}}
                  unread: {type: array, description: "With module, the names whose content is gone and was never read", items: {type: string}}
                  nearModules: {type: array, description: "With a module that nothing links, what it may have meant", items: {type: string}}
                  states: {type: array, description: "With changed, one for each record", items: {type: string, enum: [served, held-aside, passed-over]}}
                  parent: {type: string, enum: [failed, too-old], description: "With changed, why what the parent has approved may be missing"}
        default: *error
  /v1/records/{owner}/{repo}/{tag}/{asset}:
    parameters: [*owner, *repo, *tag, *asset]
    get:
      summary: A name's record, never fetching
      parameters: [{name: holding, in: query, description: "The digest of the caller's copy, which is refused if it is blocked", schema: {$ref: "#/components/schemas/Digest"}}]
      responses: {"200": *record, default: *error}
    put:
      summary: Publish an asset to a hosted source; needs the publish scope
      parameters:
        - {name: digest, in: query, description: "The body's digest, checked with size", schema: {$ref: "#/components/schemas/Digest"}}
        - {name: size, in: query, schema: {type: integer}}
      requestBody: &upload {required: true, content: &bytes {application/octet-stream: {schema: {type: string, format: binary}}}}
      responses: {"200": *record, default: *error}
  /v1/content/{digest}:
    parameters: &content
      - &digest {name: digest, in: path, required: true, schema: {$ref: "#/components/schemas/Digest"}}
      - &named {name: name, in: query, description: "A name that has this content, which works while the index is rebuilt", schema: {type: string}}
      - &patient {name: patient, in: query, description: "For an administrator, wait for the encoding however long it takes", schema: {type: boolean}}
    get:
      summary: Content by digest; Accept-Encoding may ask for zstd or gzip, and Range works
      parameters: &packed [{name: packed, in: query, description: "Accept the Content-Encoding planton-packed, if it is ready", schema: {type: boolean}}]
      responses: &sent {"200": {description: The content, content: *bytes}, "206": {description: A range, content: *bytes}, "302": {description: A presigned URL}, default: *error}
  /v1/content/{digest}/delta:
    parameters: *content
    get:
      summary: The smallest delta from content that the caller holds
      parameters:
        - {name: base, in: query, schema: {type: array, maxItems: 8, items: {$ref: "#/components/schemas/Digest"}}}
        - &version {name: version, in: query, description: The last version of the delta format that the caller reads, schema: {type: integer, minimum: 1, default: 1}}
      responses: &delta {"200": {description: "A delta, whose header names its base", content: *bytes}, "204": {description: There is none in time; fetch the whole}, default: *error}
  /v1/content/{digest}/tree:
    parameters: [*digest, *named]
    get:
      summary: The list of an archive's files; 404 if it can only be had whole
      responses: {"200": {description: "A header, then a line for each member; the ETag is the tree's digest", content: {application/jsonl: {schema: {type: string}}}}, default: *error}
  /v1/content/{digest}/files/{file}:
    parameters: &file [*digest, {name: file, in: path, required: true, schema: {$ref: "#/components/schemas/Digest"}}, *named, *patient]
    get:
      summary: One file of an archive, by its digest; Accept-Encoding may ask for zstd, and Range works
      parameters: *packed
      responses: *sent
  /v1/content/{digest}/files/{file}/delta:
    parameters: *file
    get:
      summary: The smallest delta from files that the caller holds
      parameters:
        - {name: base, in: query, description: "An archive's digest, a dot, and the digest of a file in it", schema: {type: array, maxItems: 8, items: {type: string}}}
        - *version
      responses: *delta
  /v1/content/{digest}/modules:
    parameters: *content
    get:
      summary: The Go modules that a binary links
      responses: {"200": &object {description: A JSON document, content: {application/json: {schema: {type: object}}}}, default: *error}
  /v1/content/{digest}/sbom:
    parameters: *content
    get: {summary: The same as CycloneDX, responses: {"200": *object, default: *error}}
  /v1/admin/decisions:
    get:
      summary: The last decision on each subject, lifted ones included
      parameters: [{name: kind, in: query, schema: {type: string}}]
      responses: {"200": {description: The decisions, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Decision"}}}}}, default: *error}
    post:
      summary: Block, approve or pin; with lifted, unblock, unpin or revoke a token
      requestBody: {required: true, content: &decision {application/json: {schema: {$ref: "#/components/schemas/Decision"}}}}
      responses: {"200": {description: The decision as recorded, content: *decision}, default: *error}
  /v1/admin/tokens:
    post:
      summary: Issue a token
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Caller"}}}}
      responses: {"200": {description: "The token, shown once", content: {application/json: {schema: {type: object, properties: {id: {type: string}, token: {type: string}}}}}}, default: *error}
  /v1/admin/audit:
    get:
      summary: The audit log, newest first
      parameters:
        - {name: since, in: query, schema: {type: string, default: 7d}}
        - {name: digest, in: query, description: Of a file's content or of its original, schema: {$ref: "#/components/schemas/Digest"}}
        - {name: subject, in: query, description: "A name, or a release or a source with its names", schema: {type: string}}
        - {name: actor, in: query, schema: {type: string}}
        - {name: action, in: query, schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, default: 1000}}
      responses: {"200": &objects {description: A list, content: {application/json: {schema: {type: array, items: {type: object}}}}}, default: *error}
  /v1/admin/wants:
    get: {summary: "What an offline mirror lacked, and the names whose bytes are lost", responses: {"200": *objects, default: *error}}
  /v1/admin/inventory:
    post: {summary: "List what is held and what is lost, and keep the next bundle's bases from gc", responses: {"200": *object, default: *error}}
  /v1/admin/import:
    post:
      summary: Import a bundle
      parameters:
        - {name: detach, in: query, description: "Answer once the bundle has been read, with the job that does the rest", schema: {type: boolean}}
        - {name: size, in: query, description: "The bundle's, so that its end can be read ahead of being stored", schema: {type: integer}}
      requestBody: *upload
      responses:
        "200": &done {description: What was done, content: {application/json: {schema: {$ref: "#/components/schemas/Report"}}}}
        "202": &status {description: The job, content: {application/json: {schema: {$ref: "#/components/schemas/JobStatus"}}}}
        default: *error
  /v1/admin/jobs:
    get:
      summary: The jobs of all replicas, newest first, without the items of their reports
      responses: {"200": {description: The jobs, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/JobStatus"}}}}}, default: *error}
    post:
      summary: Start a job
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [kind], properties: {kind: {type: string, enum: [sync, compact, gc, verify, trim]}, request: {$ref: "#/components/schemas/Job"}}}}}
      responses: {"202": *status, default: *error}
  /v1/admin/jobs/{id}:
    get:
      summary: A job's progress, or its report
      parameters:
        - &jobID {name: id, in: path, required: true, schema: {type: string}}
        - {name: wait, in: query, description: "How long to wait for the job to end, up to 20s", schema: {type: string}}
      responses: {"200": *status, default: *error}
  /v1/admin/jobs/{id}/cancel:
    post: {summary: Stop a job, parameters: [*jobID], responses: {"202": *status, default: *error}}
  /v1/admin/sync:
    post:
      summary: Warm releases
      description: This and the next three start a job and wait for its report. The job goes on if the connection ends.
      requestBody: &job {content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}}
      responses: &report {"200": *done, default: *error}
  /v1/admin/compact:
    post: {summary: Keep content as deltas, requestBody: *job, responses: *report}
  /v1/admin/gc:
    post: {summary: Remove what nothing keeps, requestBody: *job, responses: *report}
  /v1/admin/verify:
    post: {summary: Rehash and repair the store, requestBody: *job, responses: *report}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    basic: {type: http, scheme: basic, description: The token is the password.}
  responses:
    YAML: {description: A YAML document, content: {text/yaml: {schema: {type: string}}}}
    Error: {description: A failure. An outage is never a 404 or a 403., content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}
  schemas:
    Digest: {type: string, pattern: "^sha256:[0-9a-f]{64}$"}
    Blob: {type: object, required: [digest, size], properties: {digest: {$ref: "#/components/schemas/Digest"}, size: {type: integer}}}
    Error:
      type: object
      required: [code, message]
      properties:
        code: {type: string, enum: [invalid, unauthenticated, denied, blocked, conflict, refused, offline, throttled, origin, corrupt, unavailable, absent]}
        message: {type: string}
        requestId: {type: string}
    Record:
      type: object
      required: [name, content, original, firstSeen, from]
      properties:
        name: {type: string, description: OWNER/REPO/TAG/ASSET}
        content: {$ref: "#/components/schemas/Blob"}
        blake3: {type: string, description: "The content's BLAKE3 in 64 digits; older records have none"}
        original: {$ref: "#/components/schemas/Blob"}
        firstSeen: &time {type: string, format: date-time}
        from: {type: string}
        private: {type: boolean}
        irreplaceable: {type: boolean}
        verified: {type: boolean, description: The original matched a digest that its origin publishes}
    Source:
      type: object
      required: [name]
      properties:
        name: {type: string}
        origins: &strings {type: array, items: {type: string}}
        allOrigins: {type: array, description: "The origins, if some are newer than format 1", items: {type: string}}
        domain: {type: string}
        defaultVersion: {type: string}
        git: {type: string}
        apiRoot: {type: string}
        plugins: {type: array, items: {type: object}}
    Caller:
      type: object
      required: [name, scope]
      properties: {name: {type: string}, scope: {type: string, enum: [read, publish, admin]}, sources: *strings, expires: *time}
    Decision:
      type: object
      required: [kind, subject]
      properties:
        kind: {type: string, enum: [block, approve, pin, token, source, latest]}
        subject: {type: string, description: "A digest, a name, a release, a token's id or name, or a source"}
        lifted: {type: boolean}
        reason: {type: string}
        value: {type: string, description: "The approved digest, or the latest tag"}
        id: {type: string}
        time: *time
        actor: {type: string}
        files: {type: array, description: "In a pin whose subject is lock:NAME, all that the lock names", items: {type: object, properties: {name: {type: string}, digest: {$ref: "#/components/schemas/Digest"}}}}
        digests: {type: array, description: What a lock's pin keeps, items: {$ref: "#/components/schemas/Digest"}}
        lacking: {type: array, readOnly: true, description: The files of a lock that the store lacks, items: {type: object, properties: {name: {type: string}, why: {type: string}}}}
        warning: {type: string, readOnly: true, description: Says that a block or a pin matches nothing held}
    Job:
      type: object
      properties:
        dryRun: {type: boolean}
        settings: {type: object, description: "Configuration keys for this run, such as keep-last", additionalProperties: {type: string}}
        irreplaceable: {type: boolean}
        fraction: {type: number}
        repair: {type: boolean}
        select:
          type: array
          items: {type: object, properties: {source: {type: string}, tags: *strings, last: {type: integer}, components: *strings, platforms: *strings, engines: *strings, noPlugins: {type: boolean}, prepare: {type: boolean}}}
        prepare: {type: boolean, description: "Prepare every selection, and the pins"}
        pins:
          type: array
          description: Names for sync to warm, each with its content's digest
          items: {type: object, properties: {name: {type: string}, digest: {$ref: "#/components/schemas/Digest"}, url: {type: string}, index: {type: string}}}
    Report:
      type: object
      required: [totals]
      properties:
        dryRun: {type: boolean}
        bundle: {type: string}
        totals: {type: object, additionalProperties: {type: object, properties: {count: {type: integer}, bytes: {type: integer}}}}
        notes: *strings
        problems: {type: array, items: {$ref: "#/components/schemas/Error"}}
        items:
          type: array
          description: In a dry run, each thing that would be fetched or removed
          items: {type: object, properties: {verb: {type: string}, name: {type: string}, digest: {$ref: "#/components/schemas/Digest"}, form: {type: string}, size: {type: integer}}}
    JobStatus:
      type: object
      required: [id, kind, request, actor, state, asked, updated]
      properties:
        id: {type: string}
        kind: {type: string}
        request: {$ref: "#/components/schemas/Job"}
        actor: {type: string}
        scheduled: {type: boolean}
        state: {type: string, enum: [waiting, running, succeeded, failed, cancelled]}
        replica: {type: string}
        asked: *time
        updated: *time
        progress: {type: object, properties: {step: {type: string}, done: {type: integer}, total: {type: integer, description: 0 if it is not known}}}
        resumed: {type: integer, description: How often it was taken up after a restart}
        report: {$ref: "#/components/schemas/Report"}
        error: {$ref: "#/components/schemas/Error"}
