apiVersion: app.terraform.io/v1alpha2
kind: Workspace
metadata:
  name: billing
spec:
  organization: acme
  token:
    secretKeyRef:
      name: hcp
      key: token
  name: billing
  applyMethod: auto
  tags:
    - finance
  terraformVariables:
    - name: currency
      value: EUR
