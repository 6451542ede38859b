# Holds team a's releases in this namespace, and ends by itself.
apiVersion: towpath.dev/v1alpha1
kind: ReleasePolicy
metadata:
  name: sale
spec:
  selector:
    matchLabels: { team: a }
  freeze:
    until: '2099-01-04T08:00:00Z'
    reason: The winter sale
