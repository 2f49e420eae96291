apiVersion: example.planton.dev/v1alpha1
kind: LocalSite
metadata:
  name: hello
  annotations:
    planton.dev/provisioner: tofu
spec:
  directory: /unused
  version: 1.0.0
  password: correct-horse
  pages:
    - name: index
      body: '${file("/etc/passwd")} %{ if true }'
