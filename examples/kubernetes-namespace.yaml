apiVersion: kubernetes.project-planton.org/v1
kind: KubernetesNamespace
metadata:
  name: hello
  labels:
    pulumi.project-planton.org/stack.fqdn: organization/hello/dev
spec:
  name: hello
