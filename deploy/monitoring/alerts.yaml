groups:
  - name: planton-mirror
    rules:
      - alert: PlantonMirrorDown
        expr: absent(planton_mirror_hits_total)
        for: 5m
        labels: {severity: critical}
        annotations: {summary: No replica is being scraped.}
      - alert: PlantonMirrorStoreFailing
        expr: planton_mirror_problems{area="store"} > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot read or write its store. If it cannot read, it stops serving after policy-max-stale."}
      - alert: PlantonMirrorDamage
        expr: max(planton_mirror_problems{area="damage"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: The store has damage that is not mended. Run planton-mirror verify --repair.}
      - alert: PlantonMirrorAssetChanged
        expr: increase(planton_mirror_changed_assets_total[1h]) > 0
        labels: {severity: warning}
        annotations: {summary: An origin has other bytes under a held name. See planton-mirror ls --changed.}
      - alert: PlantonMirrorOriginFailing
        expr: max(planton_mirror_problems{area="origins"}) > 0
        for: 20m
        labels: {severity: warning}
        annotations: {summary: An origin keeps failing. Health on the mirror's page says which and why.}
      - alert: PlantonMirrorQuotaLow
        expr: planton_mirror_origin_quota_remaining < 10
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The API quota at {{ $labels.host }} is nearly used up. Set a token, or sync less often."}
      - alert: PlantonMirrorUpkeepFailed
        expr: max(planton_mirror_problems{area="jobs"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "A sync, compact, gc, verify or trim has failed. See planton-mirror jobs."}
      - alert: PlantonMirrorJobFailing
        expr: sum by (task) (increase(planton_mirror_jobs_total{result="error"}[1h])) > 2
        labels: {severity: warning}
        annotations: {summary: "The background job {{ $labels.task }} keeps failing."}
