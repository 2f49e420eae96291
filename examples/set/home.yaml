apiVersion: example.planton.dev/v1alpha1
kind: LocalSite
metadata:
  name: home
  env: demo
spec:
  directory: /tmp/planton-site/home
  title: The platform team
  password: {fromEnv: SITE_PASSWORD}
  pages:
    - name: index
      body: These files were deployed with no Go toolchain.
