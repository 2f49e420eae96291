groups:
  - name: planton-mirror
    rules:
      - alert: PlantonMirrorDown
        expr: absent(planton_mirror_hits_total)
        for: 5m
        labels: {severity: critical}
        annotations: {summary: No replica is being scraped.}
      - alert: PlantonMirrorStoreFailing
        expr: sum by (instance) (rate(planton_mirror_store_errors_total[5m])) > 0
        for: 7m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot use its store, and stops serving after policy-max-stale."}
      - alert: PlantonMirrorDamage
        expr: increase(planton_mirror_damaged_objects_total[1h]) > 0
        labels: {severity: warning}
        annotations: {summary: A stored object was damaged. Run planton-mirror verify --repair.}
      - alert: PlantonMirrorAssetChanged
        expr: increase(planton_mirror_changed_assets_total[1h]) > 0
        labels: {severity: warning}
        annotations: {summary: An origin has other bytes under a held name. See planton-mirror ls --changed.}
      - alert: PlantonMirrorOriginFailing
        expr: sum(rate(planton_mirror_origin_errors_total[10m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations: {summary: Downloads from an origin keep failing.}
      - alert: PlantonMirrorQuotaLow
        expr: planton_mirror_origin_quota_remaining < 10
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The API quota at {{ $labels.host }} is nearly used up. Set a token, or sync less often."}
      - alert: PlantonMirrorJobFailing
        expr: sum by (task) (increase(planton_mirror_jobs_total{result="error"}[1h])) > 2
        labels: {severity: warning}
        annotations: {summary: "The background job {{ $labels.task }} keeps failing."}
