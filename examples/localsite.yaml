apiVersion: example.planton.dev/v1alpha1
kind: LocalSite
metadata:
  name: hello
  annotations:
    planton.dev/provisioner: pulumi
    pulumi.planton.dev/stack.fqdn: organization/demo/dev
spec:
  directory: /tmp/planton-site
  version: 1.10
  pages:
    - name: index
      body: This file was deployed with no Go toolchain.
