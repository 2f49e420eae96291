apiVersion: kubernetes.planton.dev/v1alpha1
kind: KubernetesNamespace
metadata:
  name: hello
  annotations:
    pulumi.planton.dev/stack.fqdn: organization/hello/dev
spec:
  name: hello
