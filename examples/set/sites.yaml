# Both take their owner from an output of home, so they run after it, and side by side.
apiVersion: example.planton.dev/v1alpha1
kind: LocalSite
metadata:
  name: docs
  env: demo
spec:
  directory: /tmp/planton-site/docs
  owner:
    valueFrom: {kind: LocalSite, name: home, fieldPath: status.outputs.title}
---
apiVersion: example.planton.dev/v1alpha1
kind: LocalSite
metadata:
  name: status
  env: demo
spec:
  directory: /tmp/planton-site/status
  owner:
    valueFrom: {kind: LocalSite, name: home, fieldPath: status.outputs.title}
