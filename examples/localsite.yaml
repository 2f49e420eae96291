apiVersion: example.project-planton.org/v1
kind: LocalSite
metadata:
  name: hello
  labels:
    project-planton.org/provisioner: pulumi
    pulumi.project-planton.org/stack.fqdn: organization/demo/dev
spec:
  directory: /tmp/planton-site
  version: 1.10
  pages:
    - name: index
      body: This file was deployed with no Go toolchain.
