# One release at a time in this namespace, first come first served.
apiVersion: towpath.dev/v1alpha1
kind: ReleasePolicy
metadata:
  name: one-at-a-time
spec:
  maxConcurrent: 1
